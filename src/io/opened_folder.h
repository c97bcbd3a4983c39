#pragma once

#include <sys/stat.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace plica::io {

// A folder whose files are opened one by one over a long time, while other programs may change it.
class OpenedFolder {
 public:
  explicit OpenedFolder(std::string path);

  const std::string& path() const { return path_; }
  // The names in a folder within, sorted. "" is this one.
  std::vector<std::string> names_in(const std::string& folder) const;

  // The regular file at that path within, or none if there is nothing. Throws `OSError` if it has
  // changed, or may have been removed, since this was opened.
  std::optional<File> open(const std::string& path) const;
  // Call it after reading the file.
  void check_unchanged(const File& file) const;

 private:
  void check(const struct stat& status) const;

  std::string path_;
  File folder_;
  std::chrono::nanoseconds opened_{};
};

}  // namespace plica::io
