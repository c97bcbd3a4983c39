// What a transform is made of.
#pragma once

#include <plica/transform.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/lazy.h"
#include "symbolic/simplify.h"
#include "symbolic/step.h"
#include "symbolic/variables.h"
#include "symbolic/view.h"

namespace plica::symbolic {

// A variable that has been replaced. `value` must still be whole, and within its bounds.
struct Requirement {
  Dim variable;
  Dim value;
};

struct Chain {
  Dims input;
  Steps steps = {};
  // The input as it was written, and the sizes that have been given since. Errors use their names.
  Dims stated_input = input;
  Sizes fixed = {};
  std::vector<Requirement> requirements = {};
  // The pattern that says just this, if one does. If that is open, only `fixed` counts beside it.
  std::string pattern = {};
  bool is_open = false;

  const Dims& shape() const { return shape_after(input, steps); }
  // Checks a step and appends it.
  void add(Move move, Axes axes, Dims sizes);
  // Notes that `variable` stands for `value`, unless that is sure to be whole and within its
  // bounds.
  void require(const Dim& variable, const Dim& value);
  // What each name means here: a variable, or a fixed size.
  Values meanings() const;
  // Every variable, once for each pair of bounds that it has.
  Dims variables() const;
};

// Gives the variables of `chain` values, which may be `Dim`s, and checks what that decides. The
// result keeps the stated input and the fixed sizes.
Chain replaced(const Chain& chain, const Values& values);

// Throws if one of `sizes` is neither a variable of `chain` nor fixed.
void check_used(const Chain& chain, const Sizes& sizes);

}  // namespace plica::symbolic

namespace plica::detail {

struct TransformState {
  explicit TransformState(symbolic::Chain steps);

  static Transform make(symbolic::Chain chain);
  static const TransformState& of(const Transform& transform) { return *transform.state_; }
  // Throws if the rank is open.
  static const TransformState& closed(const char* operation, const Transform& transform);

  const symbolic::Simplified& simple() const;
  const SymbolicLayout& layout() const;

  const symbolic::Chain chain;
  const std::uint64_t id;  // No other transform of this process has it.

 private:
  Lazy<symbolic::Simplified> simple_;
  Lazy<SymbolicLayout> layout_;
};

}  // namespace plica::detail

namespace plica::symbolic {
using State = detail::TransformState;
}  // namespace plica::symbolic
