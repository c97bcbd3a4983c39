// Between reshapes and the steps that the rules work on.
#pragma once

#include <plica/splice.h>

#include <span>

#include "symbolic/step.h"

namespace plica::symbolic {

Steps steps_of(const Reshape& reshape);

// All of `steps` must be splices.
Reshape reshape_of(const Dims& before, std::span<const Step> steps);

}  // namespace plica::symbolic
