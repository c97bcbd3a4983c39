// Between libzip, which is C, and plica's files and exceptions.
#pragma once

#include <zip.h>

#include <exception>
#include <memory>

#include "base/file.h"

namespace plica::io {

// Where libzip gets bytes or puts them. What it throws waits in `thrown` until libzip has returned.
class ZipSource {
 public:
  explicit ZipSource(std::exception_ptr& thrown) : thrown_(thrown) { zip_error_init(&error_); }
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;
  virtual ~ZipSource() { zip_error_fini(&error_); }

  // This must outlive the handle.
  zip_source_t* handle();

 protected:
  virtual zip_int64_t perform(zip_source_cmd_t command, void* data, zip_uint64_t length) = 0;
  static zip_int64_t give_size(void* stat, Index size);

  zip_error_t error_{};

 private:
  std::exception_ptr& thrown_;
};

// A zip file that is read, or written once.
class ZipFile final : private ZipSource {
 public:
  ZipFile(const File& file, bool for_writing);
  ~ZipFile() override;

  zip_t* get() const { return archive_; }
  std::exception_ptr& thrown() { return thrown_; }

  // libzip does not tell where a member's own header lies, but goes there first to open it.
  struct OpenMember {
    zip_file_t* handle;
    Index header;
  };
  OpenMember open_member(zip_uint64_t index);

  // Throws unless `succeeded`. `error` is the archive's by default.
  void check(bool succeeded, zip_error_t* error = nullptr);
  // Writes all that has been added.
  void close();

 private:
  zip_int64_t perform(zip_source_cmd_t command, void* data, zip_uint64_t length) override;

  const File& file_;
  bool for_writing_;
  Index size_;
  Index position_ = 0;
  Index lowest_sought_ = 0;
  Index allowance_;  // The bytes that it may still read.
  std::exception_ptr thrown_;
  zip_t* archive_ = nullptr;
};

}  // namespace plica::io
