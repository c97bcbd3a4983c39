// The transforms that are made of other transforms.
#include <plica/transform.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "symbolic/from_pattern.h"
#include "symbolic/solve.h"
#include "symbolic/state.h"

namespace plica {
namespace {

using namespace symbolic;

// The variables of `next`, in terms of those of `first`.
Values unified(const Chain& first, const Chain& next) {
  Values values;
  if (next.input == first.shape()) return values;
  const Values shared = first.meanings();
  values = values_of(next.fixed);
  const std::vector<Equation> axes = equations_for(next.stated_input, first.shape());
  const std::vector<Equation> equations = with_reshapes(axes, next);
  solve(axes, values);
  solve(equations, values);
  for (const std::string& name : names_in(next.variables())) {
    if (!shared.contains(name) || !values.emplace(name, shared.at(name)).second) continue;
    solve(equations, values);
  }
  check_solved(axes, values);
  return values;
}

Chain composed(const Chain& first, const Chain& next) {
  Values values = unified(first, next);
  // What is left may still have a name that `first` has fixed.
  for (const auto& [name, value] : first.fixed) values.emplace(name, value);
  const Chain second = replaced(next, values);

  Chain chain = first;
  chain.pattern.clear();
  for (Index axis = 0; axis < std::ssize(second.input); ++axis) {
    if (second.input[axis] == first.shape()[axis]) continue;
    chain.add(Move::kSplice, {axis, 1}, {second.input[axis]});
  }
  for (const Step& step : second.steps) chain.add(step.move, step.axes, step.sizes);

  chain.requirements.insert(chain.requirements.end(), second.requirements.begin(),
                            second.requirements.end());
  for (const Dim& variable : next.variables()) chain.require(variable, replaced(variable, values));
  const Values taken = chain.meanings();
  for (const NamedSize& size : next.fixed) {
    if (!taken.contains(size.name)) chain.fixed.push_back(size);
  }
  return chain;
}

// The steps that undo the last of `steps`, as far back as there are any.
Steps undoing(const Dims& input, const Steps& steps) {
  Steps back;
  for (std::size_t i = steps.size(); i-- > 0;) {
    std::optional<Step> step = inverse(shape_before(input, steps, i), steps[i]);
    if (!step) break;
    back.push_back(std::move(*step));
  }
  return back;
}

std::string_view why_not_undone(const Step& step) {
  if (step.move == Move::kPush) return "may lose data";
  if (step.move != Move::kWindow) return "loses data";
  return "loses data or repeats it, unless the windows tile the axis";
}

}  // namespace

Transform Transform::substitute(const Sizes& sizes) const {
  const Chain& chain = state_->chain;
  Sizes fixed = chain.fixed;
  fixed.insert(fixed.end(), sizes.begin(), sizes.end());
  return in_context([] { return "substitute"; },
                    [&] {
                      if (chain.is_open) return State::make(chain_of(chain.pattern, fixed));
                      check_used(chain, sizes);
                      Chain result = replaced(chain, values_of(fixed));
                      result.fixed = fixed;
                      result.pattern = chain.pattern;
                      return State::make(std::move(result));
                    });
}

Transform Transform::for_rank(Index rank) const {
  const Chain& chain = state_->chain;
  if (rank < 0 || rank > kMaxRank) fail("for_rank: the rank is {}; use 0 to {}", rank, kMaxRank);
  if (chain.is_open) {
    return in_context([&] { return "for_rank of " + in_quotes(chain.pattern); },
                      [&] { return State::make(symbolic::for_rank(chain, rank)); });
  }
  if (rank != std::ssize(chain.input)) {
    fail("for_rank: the input {} cannot have rank {}; use batched for more axes",
         to_string(chain.input), rank);
  }
  return *this;
}

Transform Transform::then(const Transform& next) const {
  const Chain& first = State::closed("then", *this).chain;
  const Chain& second = State::of(next).chain;
  const auto context = [&] {
    return fmt::format(
        "then: {} as the input {}", to_string(first.shape()),
        second.pattern.empty() ? to_string(second.input) : "of " + in_quotes(second.pattern));
  };
  return in_context(context, [&] {
    return State::make(
        composed(first, second.is_open ? symbolic::for_rank(second, ndim()) : second));
  });
}

Transform Transform::batched(Index count) const {
  const Chain& chain = State::closed("batched", *this).chain;
  if (count < 0 || count > kMaxRank) fail("batched: the count is {}; use 0 to {}", count, kMaxRank);
  Names taken = names_in(chain.variables());
  for (const NamedSize& size : chain.fixed) taken.insert(size.name);
  Dims outer;
  for (Index number = 0; std::ssize(outer) < count; ++number) {
    if (const std::string name = fmt::format("_{}", number); !taken.contains(name)) {
      outer.emplace_back(name);
    }
  }
  Chain result{concatenated(outer, chain.input),
               {},
               concatenated(outer, chain.stated_input),
               chain.fixed,
               chain.requirements};
  check_rank("batched", result.input.size());
  for (std::size_t i = 0; i < chain.steps.size(); ++i) {
    const Dims& before = shape_before(chain.input, chain.steps, i);
    result.steps.push_back(lifted(outer, before, chain.steps[i]));
  }
  return State::make(std::move(result));
}

// Undoing the steps as written lets the two cancel one by one. If that fails, a step that seems to
// lose data may still simplify away.
Transform Transform::inverse() const {
  const Chain& chain = state_->chain;
  if (chain.is_open) {
    return in_context([&] { return "inverse of " + in_quotes(chain.pattern); },
                      [&] { return State::make(inverse_of_open(chain)); });
  }
  Steps back = undoing(chain.input, chain.steps);
  if (back.size() < chain.steps.size()) {
    const Steps& steps = state_->simple().steps;
    back = undoing(chain.input, steps);
    if (back.size() < steps.size()) {
      if (is_identity()) return *this;
      const std::size_t at = steps.size() - back.size() - 1;
      const Dims& before = shape_before(chain.input, steps, at);
      fail("inverse: the step {}, from {} to {}, {}", describe(before, steps[at]),
           to_string(before), to_string(steps[at].shape), why_not_undone(steps[at]));
    }
  }
  return State::make(
      {chain.shape(), std::move(back), chain.shape(), chain.fixed, chain.requirements});
}

Transform Transform::simplify() const {
  if (state_->chain.is_open) return *this;
  Chain chain = state_->chain;
  chain.steps = state_->simple().steps;
  return State::make(std::move(chain));
}

}  // namespace plica
