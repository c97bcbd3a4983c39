#pragma once

#include <sys/stat.h>

#include <chrono>
#include <string>

#include "base/file.h"

namespace plica {

// A regular file that is read for a long time, while other programs may change it. To replace or
// remove its name changes nothing, since the descriptor keeps the old content.
class OpenedFile final : public File {
 public:
  // `path` is for errors. If the file was changed within this tick of the system's clock, this
  // waits for the next, so that any later change shows in the file's times.
  OpenedFile(File file, std::string path);

  const std::string& path() const { return path_; }
  Index opened_size() const { return opened_.st_size; }
  // Of the last modification before it was opened.
  std::chrono::nanoseconds opened_time() const;

  // Call it after reading. It throws `OSError`.
  void check_unchanged() const override;

 private:
  struct stat status() const;

  std::string path_;
  struct stat opened_;
};

}  // namespace plica
