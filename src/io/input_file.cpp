#include "io/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/fail.h"
#include "base/os_error.h"

namespace plica::io {

// Without O_NONBLOCK, opening a pipe that nobody writes would hang.
InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_os("cannot open it");
  struct stat status{};
  const int error = fstat(descriptor_, &status) == 0 ? 0 : errno;
  size_ = status.st_size;
  if (error == 0 && S_ISREG(status.st_mode)) return;
  close(descriptor_);
  if (error != 0) fail_os("cannot examine it", error);
  if (S_ISDIR(status.st_mode)) fail_os("cannot read it", EISDIR);
  throw OSError("this is a pipe or a device; copy the data to a file first", EINVAL);
}

InputFile::~InputFile() { close(descriptor_); }

std::string InputFile::read_some(Index offset, Index count) const {
  std::string bytes(std::clamp<Index>(size_ - offset, 0, count), '\0');
  read(offset, std::ssize(bytes), bytes.data());
  return bytes;
}

void InputFile::read(Index offset, Index count, void* into) const {
  for (Index done = 0; done < count;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(into) + done, count - done, offset + done);
    if (got == 0) fail("the file shrank while it was read");
    if (got < 0 && errno != EINTR) fail_os("cannot read it");
    done += std::max<ssize_t>(got, 0);
  }
}

std::shared_ptr<void> InputFile::map() const {
  void* const address = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (address == MAP_FAILED) fail_os("cannot map it, so load it without mmap");
  return {address, [size = size_](void* mapped) { munmap(mapped, size); }};
}

}  // namespace plica::io
