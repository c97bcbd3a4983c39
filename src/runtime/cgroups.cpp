#include "runtime/cgroups.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

namespace plica {
namespace {

bool is_listed(const std::string& item, const std::string& list) {
  return (',' + list + ',').find(',' + item + ',') != std::string::npos;
}

// In mountinfo, a space or a backslash is a backslash and three octal digits.
std::string without_octal_escapes(std::string text) {
  for (std::size_t at = 0; at + 3 < text.size(); ++at) {
    if (text[at] != '\\') continue;
    const int code = (text[at + 1] - '0') * 64 + (text[at + 2] - '0') * 8 + (text[at + 3] - '0');
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

// A line of /proc/self/mountinfo.
struct Mount {
  explicit Mount(const std::string& line) {
    std::istringstream words(line);
    std::string skipped;
    words >> skipped >> skipped >> skipped >> top >> point;
    while (words && skipped != "-") words >> skipped;
    words >> type >> skipped >> options;
    top = without_octal_escapes(top);
    point = without_octal_escapes(point);
  }

  std::string top;  // The cgroup that appears at `point`.
  std::string point;
  std::string type;
  std::string options;
};

// This process's cgroup in a mounted hierarchy, from a line such as "3:cpu,cpuacct:/a/b". That of
// version 2 names no controller.
std::optional<std::string> own_cgroup(const std::string& root, const Mount& mount) {
  std::ifstream lines(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    if (mount.type == "cgroup2" ? controllers.empty() : is_listed(controllers, mount.options))
      return path;
  }
  return std::nullopt;
}

// Version 1 writes "no limit" as -1 or a huge number, and version 2 as "max".
void tighten(const std::filesystem::path& folder, CgroupLimits& limits) {
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, (quota - 1) / period + 1);
  for (const char* const file : {"memory.max", "memory.limit_in_bytes"}) {
    Index bytes = 0;
    if (std::ifstream(folder / file) >> bytes && bytes > 0)
      limits.memory = std::min(limits.memory, bytes);
  }
}

}  // namespace

CgroupLimits cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    const Mount mount(line);
    const std::optional<std::string> own = own_cgroup(root, mount);
    if (!own) continue;
    const std::filesystem::path below = std::filesystem::path(*own).lexically_relative(mount.top);
    // Such a mount shows the cgroups of others.
    if (below.empty() || *below.begin() == "..") continue;
    std::filesystem::path folder = root + mount.point;
    tighten(folder, limits);
    for (const std::filesystem::path& part : below) {
      if (part != ".") tighten(folder /= part, limits);
    }
  }
  return limits;
}

}  // namespace plica
