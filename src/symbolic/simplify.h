#pragma once

#include <string_view>
#include <vector>

#include "symbolic/step.h"

namespace plica::symbolic {

struct Simplified {
  Steps steps;
  std::vector<std::string_view> rules;  // The names of those applied, each once.
};

// Applies the rules until none improves the steps.
Simplified simplified(const Dims& input, Steps steps);

}  // namespace plica::symbolic
