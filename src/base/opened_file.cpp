#include "base/opened_file.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/file_times.h"
#include "base/os_error.h"
#include "base/text.h"

namespace plica {
OpenedFile::OpenedFile(File file, std::string path)
    : File(std::move(file)), path_(std::move(path)), opened_(status()) {
  if (opened_.st_nlink == 0) return;  // Nobody else can open it.
  // Some file systems count whole seconds.
  const std::chrono::seconds rounding(opened_.st_ctim.tv_nsec == 0 ? 1 : 0);
  wait_for_stamps_after(time_of(opened_.st_ctim) + rounding);
}

std::chrono::nanoseconds OpenedFile::opened_time() const { return time_of(opened_.st_mtim); }

struct stat OpenedFile::status() const {
  struct stat now{};
  if (fstat(descriptor(), &now) != 0) fail_os("cannot examine it");
  return now;
}

// The time of any change also finds a writer that restores the time of modification, but it moves
// when the file loses or gains a name, too.
void OpenedFile::check_unchanged() const {
  const struct stat now = status();
  if (now.st_size == opened_.st_size && time_of(now.st_mtim) == time_of(opened_.st_mtim) &&
      (time_of(now.st_ctim) == time_of(opened_.st_ctim) || now.st_nlink != opened_.st_nlink)) {
    return;
  }
  throw OSError(fmt::format("{} has {} since it was opened; open it again, or load it to be "
                            "independent of the file",
                            in_quotes(path_), now.st_size < opened_.st_size ? "shrunk" : "changed"),
                ESTALE);
}

}  // namespace plica
