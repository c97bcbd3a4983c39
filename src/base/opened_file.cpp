#include "base/opened_file.h"

#include <fmt/core.h>

#include <chrono>
#include <ctime>
#include <thread>
#include <utility>

#include "base/os_error.h"
#include "base/text.h"

namespace plica {
namespace {

using namespace std::chrono_literals;

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#define CLOCK_REALTIME_COARSE CLOCK_REALTIME
#endif

std::chrono::nanoseconds time_of(const timespec& time) {
  // Any file may claim a time that 64 bits of nanoseconds cannot hold.
  return std::chrono::seconds(time.tv_sec % (Index{1} << 33)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

// The clock that stamps files.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return time_of(now);
}

}  // namespace

OpenedFile::OpenedFile(File file, std::string path)
    : File(std::move(file)), path_(std::move(path)), opened_(status()) {
  if (opened_.st_nlink == 0) return;  // Nobody else can open it.
  // Some file systems count whole seconds. A time far ahead comes from another machine's clock.
  const auto stamped = time_of(opened_.st_ctim) + (opened_.st_ctim.tv_nsec == 0 ? 1s : 0s);
  while (coarse_time() <= stamped && stamped - coarse_time() <= 1s)
    std::this_thread::sleep_for(500us);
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
