// What Linux's control groups, and so a container, allow this process.
#pragma once

#include <plica/shape.h>

#include <limits>
#include <string>

namespace plica {

struct CgroupLimits {
  Index cores = std::numeric_limits<Index>::max();  // The CPU quota, rounded up.
  Index memory = std::numeric_limits<Index>::max();
};

// The tightest limits of this process's cgroups and their ancestors, in both versions. What cannot
// be read sets no limit. `root` goes before every path, so that a folder can stand for the system.
CgroupLimits cgroup_limits(const std::string& root = "");

}  // namespace plica
