// The steps that change values, and may lose some.
#pragma once

#include "steps.h"

namespace plica::cli {

Step cast_step(Text text);
Step scale_step(Text text);
Step shift_step(Text text);

}  // namespace plica::cli
