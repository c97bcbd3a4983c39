// The passes of a plan, cut into tasks that wait only for those whose bytes they touch.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/cpu/jobs/job.h"

namespace plica::cpu {

struct Task {
  const Job* job;  // Null for one that only stands for all the tasks of a pass.
  Range share;
  int waits_for = 0;
  std::vector<int> followers = {};
};

// Each job is cut into `counts[i]` equal shares. `homes` says which slots share a buffer. The tasks
// are sorted by how far into their pass they lie.
std::vector<Task> tasks_for(std::span<const std::unique_ptr<Job>> jobs,
                            std::span<const Index> counts, std::span<const int> homes);

}  // namespace plica::cpu
