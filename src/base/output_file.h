#pragma once

#include <filesystem>

#include "base/file.h"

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

  const File& file() const { return file_; }
  // Puts it on the disk, which `commit` otherwise does.
  void flush();
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;  // Empty while the file has no name.
  File file_{-1};
  bool flushed_ = false;
};

// Where a chain of symbolic links ends. Nothing need exist there.
std::filesystem::path follow_links(std::filesystem::path path);
// The parent, or "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

}  // namespace plica
