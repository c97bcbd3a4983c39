#include "io/opened_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/file_times.h"
#include "base/os_error.h"
#include "base/text.h"
#include "io/stored.h"

namespace plica::io {

OpenedFolder::OpenedFolder(std::string path)
    : path_(std::move(path)), folder_(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (folder_.descriptor() < 0) fail_os("cannot open it");
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  opened_ = time_of(now);
  wait_for_stamps_after(opened_);
}

std::vector<std::string> OpenedFolder::names_in(const std::string& folder) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(std::filesystem::path(path_) / folder, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
    if (std::ssize(names) > kMostMembers)
      fail("a folder has more than {} entries, the limit", kMostMembers);
  }
  if (error) fail_os("cannot list it", error.value());
  std::ranges::sort(names);
  return names;
}

std::optional<File> OpenedFolder::open(const std::string& path) const {
  File file(openat(folder_.descriptor(), path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (file.descriptor() >= 0) {
    if (fstat(file.descriptor(), &status) != 0) fail_os("cannot examine it");
    if (!S_ISREG(status.st_mode)) fail("{} is no regular file", in_quotes_shortened(path));
    check(status);
    return file;
  }
  if (errno != ENOENT) fail_os("cannot open it");
  // Removing it would have changed the nearest folder that is still there.
  std::filesystem::path above = "./" + path;
  while (fstatat(folder_.descriptor(), above.c_str(), &status, 0) != 0) {
    if (errno != ENOENT || above == ".") fail_os("cannot open it");
    if (fstatat(folder_.descriptor(), above.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
      fail_os("it is a link to something that is not there", ENOENT);
    above = above.parent_path();
  }
  check(status);
  return std::nullopt;
}

void OpenedFolder::check_unchanged(const File& file) const {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) fail_os("cannot examine it");
  check(status);
}

// A new link moves only the time of any change, and a file may claim any time of modification.
void OpenedFolder::check(const struct stat& status) const {
  if (std::min(time_of(status.st_mtim), time_of(status.st_ctim)) <= opened_) return;
  throw OSError(fmt::format("{} has changed since it was opened; open it again, or load it to be "
                            "independent of the files",
                            in_quotes(path_)),
                ESTALE);
}

}  // namespace plica::io
