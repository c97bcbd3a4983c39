#pragma once

#include <filesystem>
#include <string>

#include "base/file.h"

namespace plica {

// A folder that is built beside its target, and replaces that all at once or not at all. A link to
// the target stays a link, and the target keeps its owner and permissions.
class OutputFolder {
 public:
  explicit OutputFolder(const std::filesystem::path& target);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  // Removes the new folder, or after a commit the old one.
  ~OutputFolder();

  const std::filesystem::path& path() const { return hidden_; }
  // A new file at that path within, with any folders above it. Any thread may call it.
  File create(const std::string& path) const;
  // Puts it on the disk.
  void flush() const;
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  File folder_{-1};
};

}  // namespace plica
