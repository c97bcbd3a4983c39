#include "io/mapping.h"

#include <plica/builders.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "base/os_error.h"

namespace plica::io {
namespace {

// As the deleter of a buffer's owner, it also marks the buffer as a mapping.
struct Unmap {
  void operator()(void* address) const { munmap(address, size); }

  Index size;
  std::shared_ptr<const File> file;  // Null if the process is short of descriptors.
};

bool can_stay_open(const File& file) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(file.descriptor()) < limit.rlim_cur / 4;
}

}  // namespace

Buffer MappedFile::memory() const {
  return mapping_.get([&] {
    void* const address = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_->descriptor(), 0);
    if (address == MAP_FAILED) fail_os("cannot map it, so load it without mmap");
    return Buffer{address, 0, {address, Unmap{size_, can_stay_open(*file_) ? file_ : nullptr}}};
  });
}

Tensor MappedFile::bytes(Range range, bool mapped) const {
  if (mapped && range.size() == 0) return from_memory(static_cast<const void*>(""), uint8, {0});
  if (mapped) {
    const Buffer whole = memory();
    return from_memory(static_cast<const void*>(whole.host() + range.begin), uint8, {range.size()},
                       {}, whole.owner);
  }
  Tensor copy = empty({range.size()}, uint8);
  file_->read(range.begin, range.size(), copy.mutable_data<std::uint8_t>());
  return copy;
}

Backing backing_of(const Buffer& buffer) {
  const auto* const mapping = std::get_deleter<Unmap>(buffer.owner);
  if (mapping == nullptr) return {};
  return {mapping->file.get(), buffer.host() - static_cast<std::byte*>(buffer.owner.get())};
}

void drop_pages(const Buffer& buffer) {
  if (const auto* const mapping = std::get_deleter<Unmap>(buffer.owner)) {
    madvise(buffer.owner.get(), mapping->size, MADV_DONTNEED);
  }
}

Index resident_file_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace plica::io
