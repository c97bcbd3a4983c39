// One dataset of an HDF5 file.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/opened_file.h"
#include "io/chunked/stored_array.h"
#include "io/hdf5/library.h"

namespace plica::io::h5 {

// A file as the library has it open. All but the first member need the library's lock.
class Reader {
 public:
  explicit Reader(std::shared_ptr<const OpenedFile> opened);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  const OpenedFile& file() const { return *file_; }
  hid_t root() const { return root_; }
  // It is valid until the next call.
  hid_t dataset(const std::string& name);

 private:
  void close_if_changed();

  std::shared_ptr<const OpenedFile> file_;
  Id root_;
  std::map<std::string, Id> datasets_;
};

// Throws `TypeError` for a type, filter or storage that plica lacks.
std::shared_ptr<StoredArray> array_of(const std::shared_ptr<Reader>& reader,
                                      const std::string& name);

}  // namespace plica::io::h5
