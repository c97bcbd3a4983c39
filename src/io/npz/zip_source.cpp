#include "io/npz/zip_source.h"

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include "base/fail.h"
#include "io/stored.h"

namespace plica::io {

zip_source_t* ZipSource::handle() {
  const auto call = [](void* state, void* data, zip_uint64_t length,
                       zip_source_cmd_t command) -> zip_int64_t {
    auto& self = *static_cast<ZipSource*>(state);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&self.error_, data, length);
    try {
      return self.perform(command, data, length);
    } catch (...) {
      self.thrown_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  };
  zip_source_t* const source = zip_source_function_create(call, this, &error_);
  if (source == nullptr) throw std::bad_alloc();
  return source;
}

zip_int64_t ZipSource::give_size(void* stat, Index size) {
  auto* const facts = static_cast<zip_stat_t*>(stat);
  facts->size = size;
  facts->valid |= ZIP_STAT_SIZE;
  return sizeof(zip_stat_t);
}

// Opening reads the directory, and looks for its end in the last 64 KiB.
ZipFile::ZipFile(const File& file, bool for_writing)
    : ZipSource(thrown_),
      file_(file),
      for_writing_(for_writing),
      size_(file.size()),
      allowance_(kLongestDirectory + (1 << 17)) {
  zip_source_t* const source = handle();
  archive_ =
      zip_open_from_source(source, for_writing ? ZIP_CREATE | ZIP_TRUNCATE : ZIP_RDONLY, &error_);
  if (archive_ == nullptr) zip_source_free(source);
  check(archive_ != nullptr, &error_);
  allowance_ = std::numeric_limits<Index>::max();
}

ZipFile::~ZipFile() { zip_discard(archive_); }

void ZipFile::check(bool succeeded, zip_error_t* error) {
  const std::exception_ptr thrown = std::exchange(thrown_, nullptr);
  if (succeeded) return;
  if (thrown) std::rethrow_exception(thrown);
  if (error == nullptr) error = zip_get_error(archive_);
  const int code = zip_error_code_zip(error);
  if (code == ZIP_ER_MEMORY)
    throw MemoryError("there is no memory left for the archive's directory");
  if (for_writing_) fail("cannot write the archive: {}", zip_error_strerror(error));
  if (code == ZIP_ER_NOZIP) {
    fail(
        "the file is truncated: it begins as a zip archive, but has no directory; download or "
        "write it again");
  }
  if (code == ZIP_ER_COMPNOTSUPP || code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP) {
    fail("it is encrypted, or packed in another way than NumPy's; unzip it first");
  }
  fail("the archive is damaged or truncated ({}); download or write it again",
       zip_error_strerror(error));
}

ZipFile::OpenMember ZipFile::open_member(zip_uint64_t index) {
  lowest_sought_ = size_;
  zip_file_t* const handle = zip_fopen_index(archive_, index, 0);
  check(handle != nullptr);
  return {handle, lowest_sought_};
}

void ZipFile::close() {
  check(zip_close(archive_) == 0);
  archive_ = nullptr;
}

// A new file is only written and an old one only read, so the two can share a position.
zip_int64_t ZipFile::perform(zip_source_cmd_t command, void* data, zip_uint64_t length) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return for_writing_ ? ZIP_SOURCE_SUPPORTS_WRITABLE : ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
      return give_size(data, size_);
    case ZIP_SOURCE_READ: {
      const auto count = static_cast<Index>(std::min<zip_uint64_t>(length, size_ - position_));
      allowance_ -= count;
      if (allowance_ < 0)
        fail("the archive's directory has more than {} bytes, the limit", kLongestDirectory);
      file_.read(position_, count, data);
      position_ += count;
      return count;
    }
    case ZIP_SOURCE_WRITE:
      file_.write(position_, static_cast<Index>(length), data);
      size_ = std::max(size_, position_ += static_cast<Index>(length));
      return static_cast<Index>(length);
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE: {
      const Index to = zip_source_seek_compute_offset(position_, size_, data, length, &error_);
      if (to >= 0) position_ = to;
      lowest_sought_ = std::min(lowest_sought_, position_);
      return std::min<Index>(to, 0);
    }
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE:
      return position_;
    default:
      return 0;
  }
}

}  // namespace plica::io
