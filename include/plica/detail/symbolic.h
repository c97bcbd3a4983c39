// `Dim`s and transforms as plain data, for storing them and for running their steps elsewhere.
#pragma once

#include <plica/transform.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace plica::detail {

// The outermost operation of a `Dim`: "+", "*", "/", "//", "%", "min" or "max" on two or more
// operands, or "variable" with a name and its two bounds.
struct DimParts {
  std::string_view operation;
  Dims operands;
  std::string name = {};
};

// `dim` must be no constant.
DimParts parts_of(const Dim& dim);
// These throw `ValueError` for parts that no `Dim` or transform has.
Dim from_parts(const DimParts& parts);

struct StepParts {
  std::string move;  // "permute", "splice" and so on.
  Axes axes;
  Dims sizes;
  Dims shape = {};  // Of the result. `from_parts` works it out.
};

struct TransformParts {
  Dims input;
  std::vector<StepParts> steps;
  Dims stated_input;                              // As it was written, before `fixed` was given.
  std::vector<std::pair<Dim, Dim>> requirements;  // A replaced variable, and its value.
  std::string pattern;                            // The one that says just this, if any.
  Sizes fixed;
  bool is_open = false;  // It takes any rank, and is just `Transform(pattern, fixed)`.
};

TransformParts parts_of(const Transform& transform);
Transform from_parts(const TransformParts& parts);

// The simplified steps for one shape, in which all sizes are constants.
std::vector<StepParts> steps_for(const Transform& transform, const Shape& shape,
                                 const Sizes& sizes);
// The same for a pattern of "rearrange", "repeat" or "reduce". What is reduced becomes a last axis.
std::vector<StepParts> steps_for(const char* operation, std::string_view pattern,
                                 const Shape& shape, const Sizes& sizes);

}  // namespace plica::detail
#pragma GCC visibility pop
