#include <plica/detail/symbolic.h>

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/text.h"
#include "symbolic/arithmetic.h"
#include "symbolic/binding.h"
#include "symbolic/polynomial.h"
#include "symbolic/state.h"

namespace plica {
namespace {

using detail::DimParts, detail::StepParts, detail::TransformParts;

struct DimOperation {
  std::string_view name;
  Dim (*apply)(const Dim&, const Dim&);
};

// Those that make atoms come first, in the order of `Atom::Kind`.
// clang-format off
constexpr DimOperation kDimOperations[] = {
    {"//", floor_div}, {"%", plica::operator%}, {"min", min}, {"max", max},
    {"+", plica::operator+}, {"*", plica::operator*}, {"/", plica::operator/}};
// clang-format on

template <class I>
std::vector<StepParts> parts_of_steps(const std::vector<symbolic::BasicStep<I>>& steps) {
  std::vector<StepParts> parts;
  parts.reserve(steps.size());
  for (const auto& [move, axes, sizes, shape] : steps) {
    parts.push_back({std::string(symbolic::kMoveNames[static_cast<int>(move)]), axes,
                     Dims(sizes.begin(), sizes.end()), Dims(shape.begin(), shape.end())});
  }
  return parts;
}

}  // namespace

DimParts detail::parts_of(const Dim& dim) {
  using namespace symbolic;
  const auto form = Fraction::of(dim);
  const Polynomial& terms = form->numerator;
  if (!form->is_polynomial()) return {"/", {dim_of(terms), dim_of(form->denominator)}};
  Dims operands;
  if (terms.size() > 1) {
    for (const Term& term : terms) operands.push_back(dim_of({term}));
    return {"+", operands};
  }
  if (terms[0].coefficient != 1 || terms[0].factors.size() > 1) {
    operands.emplace_back(terms[0].coefficient);
    for (const auto& atom : terms[0].factors) operands.push_back(dim_of({{1, {atom}}}));
    return {"*", operands};
  }
  const Atom& atom = *terms[0].factors[0];
  if (atom.kind == Atom::Kind::kVariable)
    return {"variable", {atom.bounds.lower, atom.bounds.upper}, atom.name};
  return {kDimOperations[static_cast<int>(atom.kind) - 1].name, {atom.left, atom.right}};
}

Dim detail::from_parts(const DimParts& parts) {
  const auto& [name, operands, variable] = parts;
  if (const std::optional<Indices> bounds = to_integers(operands);
      name == "variable" && bounds && bounds->size() == 2) {
    return Dim(variable, bounds->front(), bounds->back());
  }
  const auto* const operation = std::ranges::find(kDimOperations, name, &DimOperation::name);
  if (operation == std::end(kDimOperations) || operands.size() < 2) {
    fail(
        "unpickle: {} is no operation on {} operands; the pickle is damaged, or from a later plica",
        in_quotes(name), operands.size());
  }
  return std::accumulate(operands.begin() + 1, operands.end(), operands[0], operation->apply);
}

TransformParts detail::parts_of(const Transform& transform) {
  const symbolic::Chain& chain = TransformState::of(transform).chain;
  TransformParts parts{
      chain.input,  parts_of_steps(chain.steps), chain.stated_input, {}, chain.pattern, chain.fixed,
      chain.is_open};
  for (const auto& [variable, value] : chain.requirements)
    parts.requirements.emplace_back(variable, value);
  return parts;
}

Transform detail::from_parts(const TransformParts& parts) {
  using namespace symbolic;
  if (parts.is_open) return Transform(parts.pattern, parts.fixed);
  Chain chain{parts.input, {}, parts.stated_input, parts.fixed, {}, parts.pattern};
  plica::checked_numel("unpickle", chain.input);
  if (replaced(chain.stated_input, values_of(chain.fixed)) != chain.input) {
    fail("unpickle: the shapes {} and {} disagree; the pickle is damaged", to_string(chain.input),
         to_string(chain.stated_input));
  }
  for (const StepParts& step : parts.steps) {
    const auto* const move = std::ranges::find(kMoveNames, step.move);
    if (move == kMoveNames.end()) {
      fail("unpickle: {} is no step; the pickle is damaged, or from a later plica",
           in_quotes(step.move));
    }
    chain.add(static_cast<Move>(move - kMoveNames.begin()), step.axes, step.sizes);
  }
  for (const auto& [variable, value] : parts.requirements)
    chain.requirements.push_back({variable, value});
  return State::make(std::move(chain));
}

std::vector<StepParts> detail::steps_for(const Transform& transform, const Shape& shape,
                                         const Sizes& sizes) {
  return parts_of_steps(symbolic::bound(transform, shape, sizes)->steps);
}

std::vector<StepParts> detail::steps_for(const char* operation, std::string_view pattern,
                                         const Shape& shape, const Sizes& sizes) {
  using enum symbolic::NewAxes;
  const std::string_view name = operation;
  const auto new_axes = name == "repeat" ? kAllowed : name == "reduce" ? kReduced : kRefused;
  return parts_of_steps(symbolic::bound(operation, pattern, new_axes, shape, sizes)->steps);
}

}  // namespace plica
