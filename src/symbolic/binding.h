// The simplified steps of a transform for one shape. Results are cached.
#pragma once

#include <plica/transform.h>

#include <memory>
#include <string_view>
#include <vector>

#include "symbolic/from_pattern.h"
#include "symbolic/step.h"

namespace plica::symbolic {

struct Binding {
  Shape input;
  std::vector<BasicStep<Index>> steps;
};

std::shared_ptr<const Binding> bound(const Transform& transform, const Shape& shape,
                                     const Sizes& sizes);

std::shared_ptr<const Binding> bound(const char* operation, std::string_view pattern,
                                     NewAxes new_axes, const Shape& shape, const Sizes& sizes);

}  // namespace plica::symbolic
