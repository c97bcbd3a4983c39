// The CPU's kernels for the primitives.
#pragma once

#include "backend/cpu/jobs/job.h"
#include "graph/kinds/primitives.h"

namespace plica::cpu {

std::unique_ptr<Job> job_for(const ProductPrimitive& product, const plan::Call& call,
                             const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const ResizePrimitive& resize, const plan::Call& call,
                             const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const ScanPrimitive& scan, const plan::Call& call,
                             const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const SearchPrimitive& search, const plan::Call& call,
                             const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const SortPrimitive& sort, const plan::Call& call,
                             const plan::Pass& pass, bool large);
std::unique_ptr<Job> job_for(const TakePrimitive& take, const plan::Call& call,
                             const plan::Pass& pass, bool large);

}  // namespace plica::cpu
