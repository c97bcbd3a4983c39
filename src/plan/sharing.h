// Which arithmetic is better computed once, into scratch memory, than wherever it is read.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace plica::plan {

struct Sharing {
  std::vector<bool> in_scratch;
  bool counts_on_bands = false;  // Some of it is worth storing only if it then stays in the cache.
};

Sharing choose_sharing(const Expression& expression, const Limits& limits, bool may_have_bands);

}  // namespace plica::plan
