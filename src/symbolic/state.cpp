#include "symbolic/state.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "symbolic/polynomial.h"

namespace plica::symbolic {
namespace {

// Simplifying takes time quadratic in the steps, at worst.
constexpr std::size_t kMostSteps = 256;

std::atomic<std::uint64_t> next_id = 0;

}  // namespace

void Chain::add(Move move, Axes axes, Dims sizes) {
  if (steps.size() == kMostSteps) {
    fail("Transform: there would be more than {} steps; call simplify on the way", kMostSteps);
  }
  steps.push_back(make_step(shape(), move, std::move(axes), std::move(sizes)));
}

void Chain::require(const Dim& variable, const Dim& value) {
  const Index lower = variable.lower_bound();
  const Index upper = variable.upper_bound();
  if ((lower == -Dim::kUnbounded || value >= lower) &&
      (upper == Dim::kUnbounded || value <= upper) && Fraction::of(value)->is_polynomial()) {
    return;
  }
  requirements.push_back({variable, value});
}

Values Chain::meanings() const {
  Values values = values_of(fixed);
  for (const Dim& variable : variables()) values.emplace(to_string(variable), variable);
  return values;
}

Dims Chain::variables() const {
  Dims found;
  for (const Dim& size : input) collect_variables(size, found);
  for (const Step& step : steps) {
    for (const Dim& size : step.sizes) collect_variables(size, found);
  }
  for (const Requirement& requirement : requirements) collect_variables(requirement.value, found);
  return found;
}

Chain replaced(const Chain& chain, const Values& values) {
  Chain result{replaced(chain.input, values), {}, chain.stated_input, chain.fixed};
  for (std::size_t i = 0; i < result.input.size(); ++i) {
    if (result.input[i] < 0) {
      fail("the size {} is negative for {}", chain.input[i],
           describe_values({chain.input[i]}, values));
    }
  }
  checked_numel("shape", result.input);
  for (const auto& [variable, old_value] : chain.requirements) {
    const Dim value = replaced(old_value, values);
    replaced(variable, {{to_string(variable), value}});  // Checks the bounds.
    if (!value.value()) result.requirements.push_back({variable, value});
  }
  for (const Step& step : chain.steps)
    result.add(step.move, step.axes, replaced(step.sizes, values));
  return result;
}

void check_used(const Chain& chain, const Sizes& sizes) {
  const Names names = names_in(chain.variables());
  for (const auto& [name, value] : sizes) {
    if (names.contains(name) || std::ranges::count(chain.fixed, name, &NamedSize::name) > 0)
      continue;
    fail("{}={} is given, but no size has that name; leave it out",
         is_name(name) ? name : in_quotes(name), value);
  }
}

}  // namespace plica::symbolic

namespace plica::detail {

using namespace symbolic;

TransformState::TransformState(Chain steps) : chain(std::move(steps)), id(next_id++) {}

Transform TransformState::make(Chain chain) {
  return Transform(std::make_shared<const TransformState>(std::move(chain)));
}

const TransformState& TransformState::closed(const char* operation, const Transform& transform) {
  const TransformState& state = of(transform);
  if (state.chain.is_open) {
    fail("{}: the pattern {} takes any rank; call for_rank first", operation,
         in_quotes(state.chain.pattern));
  }
  return state;
}

const Simplified& TransformState::simple() const {
  return simple_.get([&] { return simplified(chain.input, chain.steps); });
}

const SymbolicLayout& TransformState::layout() const {
  return layout_.get([&] {
    SymbolicLayout layout(chain.input);
    const Steps& steps = simple().steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (!is_overtaken(steps, i)) layout = steps[i].apply(layout);
    }
    return layout;
  });
}

}  // namespace plica::detail
