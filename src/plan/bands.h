#pragma once

#include "plan/plan.h"

namespace plica::plan {

// Turns the last passes into one of bands, as many as allow it: each row of theirs must need only
// that row of those before. Softmax is the model. Returns whether it did.
bool form_bands(Plan& plan, const Limits& limits);

}  // namespace plica::plan
