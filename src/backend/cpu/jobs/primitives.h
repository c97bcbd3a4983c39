// The CPU's kernels for work that does not fuse.
#pragma once

#include "backend/cpu/jobs/job.h"
#include "graph/kinds/primitives.h"

namespace plica::cpu {

std::unique_ptr<Job> job_for(const ScanPrimitive& scan, const Box& box, const plan::Pass& pass,
                             bool large);
std::unique_ptr<Job> job_for(const TakePrimitive& take, const Box& box, const plan::Pass& pass,
                             bool large);

}  // namespace plica::cpu
