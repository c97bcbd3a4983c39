#pragma once

#include <plica/shape.h>

#include <filesystem>

namespace plica {

// A file that replaces its target all at once, or not at all. A link to the target stays a link,
// and the target keeps its permissions.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& target);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Without a commit, leaves nothing behind.
  ~OutputFile();

  void write(const void* bytes, Index count);
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;  // Empty while the file has no name.
  int descriptor_ = -1;
};

}  // namespace plica
