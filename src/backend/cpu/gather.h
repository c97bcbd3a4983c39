#pragma once

#include <span>

#include "plan/plan.h"
#include "runtime/buffer.h"

namespace plica::cpu {

// Writes a range of the elements of a gather's box, one affine run at a time.
void run_gather(const plan::Gather& gather, Range elements, std::span<const Buffer> slots);

}  // namespace plica::cpu
