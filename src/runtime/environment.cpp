#include "runtime/environment.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "base/fail.h"
#include "base/text.h"

namespace plica {

std::optional<std::string> environment_text(const char* variable) {
  const char* const value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<Index> environment_number(const char* variable, Index lowest, Index highest) {
  const std::string text = environment_text(variable).value_or("");
  if (text.empty()) return std::nullopt;
  Index number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last || number < lowest || number > highest) {
    fail("{} is {}; set it to a whole number from {} to {}, or unset it", variable, in_quotes(text),
         lowest, highest);
  }
  return number;
}

int usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(getpid(), sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void use_all_usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(getpid(), sizeof(cores), &cores) == 0)
    sched_setaffinity(0, sizeof(cores), &cores);
#endif
}

int default_threads(const CgroupLimits& limits) {
  // The variable is other libraries' too, so a value that is no number is not ours to refuse.
  Index asked = 0;
  std::istringstream(environment_text("OMP_NUM_THREADS").value_or("")) >> asked;
  const Index most = std::min<Index>(usable_cores(), limits.cores);
  return static_cast<int>(asked > 0 ? std::min(asked, most) : most);
}

Index physical_memory() { return Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

Index memory_limit() {
  static std::atomic<Index> limit = 0;  // It needs no lock, which a fork could leave held.
  if (limit == 0) limit = std::min(physical_memory(), cgroup_limits().memory);
  return limit;
}

Index cache_size(int level) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  const Index bytes = sysconf(level == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE);
  if (bytes > 0) return bytes;
#endif
  return level == 2 ? Index{512} << 10 : Index{16} << 20;
}

}  // namespace plica
