#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "base/file_attributes.h"
#include "base/os_error.h"

namespace plica {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;
constexpr mode_t kNewFileMode = 0666;  // Less the umask.

// A file without a name vanishes even if the process is killed. Naming it later needs /proc.
int open_unnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) {
    return ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode);
  }
#endif
  return -1;
}

}  // namespace

fs::path hidden_beside(const fs::path& target) {
  std::random_device random;
  return folder_of(target) / fmt::format(".plica-{:08x}{:08x}.tmp", random(), random());
}

bool is_hidden_name(std::string_view name) {
  return name.starts_with(".plica-") && name.ends_with(".tmp") &&
         name.find('/') == std::string_view::npos;
}

void flush_folder(const fs::path& folder) {
  const File opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (opened.descriptor() >= 0) fsync(opened.descriptor());
}

fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMostLinks) fail_os("cannot follow its links", ELOOP);
    path = path.parent_path() / fs::read_symlink(path, error);
    if (error) fail_os("cannot follow its links", error.value());
  }
  return path;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : fs::path(".");
}

OutputFile::OutputFile(const fs::path& target) : target_(follow_links(target)) {
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode)) fail_os("cannot write it", EISDIR);
  if (exists && !S_ISREG(old.st_mode)) {
    throw OSError("this is a pipe or a device; save to a regular file", EINVAL);
  }
  if (exists && access(target.c_str(), W_OK) != 0) fail_os("cannot write it");

  int descriptor = open_unnamed(folder_of(target_));
  if (descriptor < 0) {
    temporary_ = hidden_beside(target_);
    descriptor = ::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC,
                        exists ? S_IRUSR | S_IWUSR : kNewFileMode);
    if (descriptor < 0) fail_os("cannot create a file in its folder");
  }
  file_ = File(descriptor);
  if (exists) copy_attributes(target_, file_);
}

OutputFile::~OutputFile() {
  if (!keeps_name_) drop_name();
}

void OutputFile::drop_name() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  temporary_.clear();
}

void OutputFile::flush() {
  file_.flush();
  flushed_ = true;
}

const fs::path& OutputFile::hidden_name() {
  if (!flushed_) flush();
  if (temporary_.empty()) {
    fs::path name = hidden_beside(target_);
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.descriptor());
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_os("cannot create a file in its folder");
    }
    temporary_ = std::move(name);
  }
  return temporary_;
}

void OutputFile::commit() {
  const fs::path folder = folder_of(target_);  // Nothing may throw once it is in place.
  hidden_name();
  const bool is_linked = keeps_name_ && link(temporary_.c_str(), target_.c_str()) == 0;
  if (!is_linked) {
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_os("cannot put it in place");
    temporary_.clear();
  }
  // Either file is whole after a power cut; this only makes it the new one.
  flush_folder(folder);
}

}  // namespace plica
