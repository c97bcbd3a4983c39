#pragma once

#include <plica/shape.h>

#include <filesystem>
#include <memory>
#include <string>

namespace plica::io {

// A regular file that is open for reading. Errors say what went wrong, and the caller says where.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  Index size() const { return size_; }

  // Up to `count` bytes from `offset`: fewer if the file ends.
  std::string read_some(Index offset, Index count) const;
  void read(Index offset, Index count, void* into) const;

  // The whole file, which stays mapped while the pointer lives.
  std::shared_ptr<void> map() const;

 private:
  int descriptor_;
  Index size_ = 0;
};

}  // namespace plica::io
