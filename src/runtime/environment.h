// What the machine and the user's environment allow.
#pragma once

#include <plica/shape.h>

#include <optional>
#include <string>

#include "runtime/cgroups.h"

namespace plica {

// The value of an environment variable, or none if it is unset or empty.
std::optional<std::string> environment_text(const char* variable);

// The whole number in an environment variable, or none if it is unset or empty. Throws if it is
// anything but a number within the bounds.
std::optional<Index> environment_number(const char* variable, Index lowest, Index highest);

// The cores that this process may run on.
int usable_cores();

// Lets the calling thread run on all of them.
void use_all_usable_cores();

// How many threads to use unless told: the first number in OMP_NUM_THREADS, which job schedulers
// and pools of workers set, but no more than the usable cores or the quota.
int default_threads(const CgroupLimits& limits);

Index physical_memory();

// The memory that this process may use: the least of the machine's and its cgroups' limits.
Index memory_limit();

// The size of a data cache of level 2 or 3, or a typical one if the system does not tell.
Index cache_size(int level);

}  // namespace plica
