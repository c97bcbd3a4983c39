#include "base/output_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/file_attributes.h"
#include "base/os_error.h"
#include "base/output_file.h"

namespace plica {
namespace {

// Less the umask.
constexpr mode_t kFolderMode = 0777;
constexpr mode_t kModeWithinFolder = 0666;

bool exchange_names([[maybe_unused]] const char* a, [[maybe_unused]] const char* b) {
#ifdef RENAME_EXCHANGE
  return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE) == 0;
#else
  return false;
#endif
}

}  // namespace

OutputFolder::OutputFolder(const std::filesystem::path& target)
    : target_(std::filesystem::absolute(follow_links(target))), hidden_(hidden_beside(target_)) {
  const bool exists = identity_of(target_).has_value();
  if (exists && access(target_.c_str(), W_OK) != 0) fail_os("cannot write it");
  if (mkdir(hidden_.c_str(), exists ? S_IRWXU : kFolderMode) != 0)
    fail_os("cannot create a folder beside it");
  folder_ = File(::open(hidden_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (const int error = errno; folder_.descriptor() < 0) {
    rmdir(hidden_.c_str());
    fail_os("cannot create a folder beside it", error);
  }
  if (exists) copy_attributes(target_, folder_);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(hidden_, ignored);
}

File OutputFolder::create(const std::string& path) const {
  const auto attempt = [&] {
    return File(openat(folder_.descriptor(), path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                       kModeWithinFolder));
  };
  File file = attempt();
  if (file.descriptor() < 0 && errno == ENOENT) {
    for (std::size_t end = path.find('/'); end != std::string::npos;
         end = path.find('/', end + 1)) {
      if (mkdirat(folder_.descriptor(), path.substr(0, end).c_str(), kFolderMode) != 0 &&
          errno != EEXIST) {
        fail_os("cannot create a folder in it");
      }
    }
    file = attempt();
  }
  if (file.descriptor() < 0) fail_os("cannot create a file in it");
  return file;
}

// One call for all files, as a disk takes milliseconds for each flush.
void OutputFolder::flush() const {
#ifdef __linux__
  if (syncfs(folder_.descriptor()) != 0) fail_os("cannot flush it to disk");
#else
  sync();
#endif
}

void OutputFolder::commit() {
  const std::filesystem::path parent = folder_of(target_);
  std::filesystem::path aside = hidden_beside(target_);
  if (!exchange_names(hidden_.c_str(), target_.c_str())) {
    const bool had_old = rename(target_.c_str(), aside.c_str()) == 0;
    if (rename(hidden_.c_str(), target_.c_str()) != 0) {
      const int error = errno;
      if (had_old) rename(aside.c_str(), target_.c_str());
      fail_os("cannot put it in place", error);
    }
    hidden_ = std::move(aside);
  }
  flush_folder(parent);
}

}  // namespace plica
