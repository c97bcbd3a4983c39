#pragma once

#include <filesystem>
#include <string_view>

#include "base/file.h"

namespace plica {

// A file that replaces its target all at once, or not at all. A link to the target stays a link,
// and the target keeps its owner, permissions and extended attributes.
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

  // For files that replace others together. Each gets a hidden name beside its target, which it
  // keeps from `keep_name` until `drop_name`, whatever happens, and also after its commit if the
  // file system has hard links.
  const std::filesystem::path& target() const { return target_; }
  const std::filesystem::path& hidden_name();
  void keep_name() { keeps_name_ = true; }
  void drop_name();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;  // Empty while the file has no name.
  File file_{-1};
  bool flushed_ = false;
  bool keeps_name_ = false;
};

// A new name for what is to replace the target, and whether a name is of that kind.
std::filesystem::path hidden_beside(const std::filesystem::path& target);
bool is_hidden_name(std::string_view name);
// Puts the changes to a folder's names on the disk, if it can.
void flush_folder(const std::filesystem::path& folder);

// Where a chain of symbolic links ends. Nothing need exist there.
std::filesystem::path follow_links(std::filesystem::path path);
// The parent, or "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

}  // namespace plica
