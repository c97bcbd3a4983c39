#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "base/os_error.h"
#include "base/text.h"

namespace plica {

std::optional<FileIdentity> identity_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::shared_ptr<File> File::temporary(const std::filesystem::path& folder) {
  const char* const chosen = std::getenv("TMPDIR");
  const std::filesystem::path place = !folder.empty()                        ? folder
                                      : chosen != nullptr && *chosen != '\0' ? chosen
                                                                             : "/var/tmp";
  std::string name = place / ".plica-XXXXXX";
  File file(mkostemp(name.data(), O_CLOEXEC));
  const int error = errno;
  file.label_ = fmt::format("a temporary file in {}{}", in_quotes(place.string()),
                            folder.empty() ? " (TMPDIR chooses the folder)" : "");
  if (file.descriptor() < 0) fail_os(("cannot make " + file.label_).c_str(), error);
  unlink(name.c_str());
  return std::make_shared<File>(std::move(file));
}

void File::fail_writing(int code, std::string_view reason) const {
  const std::string what = "cannot write " + (label_.empty() ? "it" : label_);
  fail_os((reason.empty()   ? what
           : label_.empty() ? std::string(reason)
                            : fmt::format("{}: {}", what, reason))
              .c_str(),
          code);
}

Index File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_os("cannot examine it");
  return status.st_size;
}

FileIdentity File::identity() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_os("cannot examine it");
  return {status.st_dev, status.st_ino};
}

std::string File::read_some(Index offset, Index count) const {
  std::string bytes(std::clamp<Index>(size() - offset, 0, count), '\0');
  read(offset, std::ssize(bytes), bytes.data());
  return bytes;
}

Index File::read_up_to(Index offset, Index count, void* into) const {
  Index done = 0;
  while (done < count) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(into) + done, count - done, offset + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_os("cannot read a file");
    done += std::max<ssize_t>(got, 0);
  }
  return done;
}

void File::read(Index offset, Index count, void* into) const {
  if (read_up_to(offset, count, into) == count) return;
  check_unchanged();
  fail_os("a file shrank while it was read", EIO);
}

void File::write(Index offset, Index count, const void* from) const {
  for (Index done = 0; done < count;) {
    const ssize_t put =
        pwrite(descriptor_, static_cast<const char*>(from) + done, count - done, offset + done);
    if (put < 0 && errno != EINTR) fail_writing(errno);
    done += std::max<ssize_t>(put, 0);
  }
}

// Allocating more than there is would fill the disk before it failed.
void File::reserve(Index bytes) const {
  const Index before = size();
  if (bytes <= before) return;
  if (struct statvfs disk{}; fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0) {
    if (const auto room = static_cast<Index>(disk.f_bfree * disk.f_frsize); bytes - before > room) {
      fail_writing(ENOSPC, fmt::format("it needs {}, and the disk has {} left",
                                       byte_count(bytes - before), byte_count(room)));
    }
  }
#ifdef __linux__
  if (fallocate(descriptor_, 0, before, bytes - before) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) fail_writing(errno);
#endif
  if (ftruncate(descriptor_, bytes) != 0) fail_writing(errno);
}

void File::flush() const {
  if (fsync(descriptor_) != 0) fail_os("cannot flush it to disk");
}

void File::will_read([[maybe_unused]] Range bytes) const {
#ifdef __linux__
  posix_fadvise(descriptor_, bytes.begin, bytes.size(), POSIX_FADV_WILLNEED);
#endif
}

void File::start_flushing([[maybe_unused]] Range bytes) const {
#ifdef __linux__
  if (bytes.size() > 0)
    sync_file_range(descriptor_, bytes.begin, bytes.size(), SYNC_FILE_RANGE_WRITE);
#endif
}

}  // namespace plica
