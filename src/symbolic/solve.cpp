#include "symbolic/solve.h"

#include <utility>

#include "base/fail.h"
#include "base/text.h"

namespace plica::symbolic {
namespace {

Names unknowns_of(const Dims& dims, const Values& values) {
  Names names = names_in(dims);
  std::erase_if(names, [&](const std::string& name) { return values.contains(name); });
  return names;
}

// "16", "p=16", "p*q = 6 (p=2, q=3)".
std::string with_value(const Dim& dim, const Values& values) {
  const Dim value = replaced(dim, values);
  if (dim.value()) return to_string(dim);
  if (is_name(to_string(dim))) return fmt::format("{}={}", dim, value);
  return fmt::format("{} = {} ({})", dim, value, describe_values({dim}, values));
}

Dim value_of(const Equation& equation, const Values& values) {
  return equation.is_internal ? replaced(equation.value, values) : equation.value;
}

std::string fact_of(const Equation& equation, const Values& values) {
  return fmt::format("{} {}", equation.subject, value_of(equation, values));
}

// Empty while the value itself is unknown.
Names unknowns_of(const Equation& equation, const Values& values) {
  if (equation.is_internal && !unknowns_of(Dims{equation.value}, values).empty()) return {};
  return unknowns_of(Dims{equation.expression}, values);
}

void check(const Equation& equation, const Values& values) {
  if (differ(replaced(equation.expression, values), equation.value)) {
    fail("{}, but should have {}", fact_of(equation, values),
         with_value(equation.expression, values));
  }
}

std::optional<Dim> solution(const Equation& equation, const std::string& name,
                            const Values& values) {
  const std::optional<Linear> linear = as_linear(equation.expression, name);
  if (!linear) return std::nullopt;
  const Dim slope = replaced(linear->slope, values);
  const Dim total = value_of(equation, values) * replaced(linear->denominator, values) -
                    replaced(linear->rest, values);
  if (slope == 0 && !differ(total, 0)) return std::nullopt;
  if (std::optional<Dim> value = slope == 0 ? std::nullopt : try_divide(total, slope)) return value;
  if (linear->rest == 0 && linear->denominator == 1) {
    fail("{}, which {} does not divide", fact_of(equation, values),
         with_value(linear->slope, values));
  }
  const std::string known = describe_values({equation.expression}, values);
  fail("{}, which no whole {} makes of {}{}", fact_of(equation, values), name, equation.expression,
       known.empty() ? "" : " with " + known);
}

}  // namespace

std::vector<Equation> equations_for(const Dims& stated, const Dims& shape) {
  if (stated.size() != shape.size()) {
    fail("the input must have {}, not {}", counted(std::ssize(stated), "axis", "axes"),
         shape.size());
  }
  std::vector<Equation> equations;
  equations.reserve(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) {
    equations.push_back({stated[i], shape[i], fmt::format("axis {} has size", i)});
  }
  return equations;
}

std::vector<Equation> with_reshapes(std::vector<Equation> equations, const Chain& chain) {
  for (std::size_t i = 0; i < chain.steps.size(); ++i) {
    const Step& step = chain.steps[i];
    if (step.move != Move::kSplice) continue;
    const std::span<const Dim> shape = shape_before(chain.input, chain.steps, i);
    const Dim taken = product(shape.subspan(step.axes[0], step.axes[1]));
    const Dim given = product(step.sizes);
    if (taken == given) continue;
    equations.push_back({given, taken, "the axes to be reshaped have size", true});
    equations.push_back({taken, given, "the reshaped axes have size", true});
  }
  return equations;
}

void solve(std::span<const Equation> equations, Values& values) {
  for (bool progress = true; std::exchange(progress, false);) {
    for (const Equation& equation : equations) {
      const Names unknowns = unknowns_of(equation, values);
      if (unknowns.size() != 1) continue;
      if (std::optional<Dim> value = solution(equation, *unknowns.begin(), values)) {
        values.emplace(*unknowns.begin(), std::move(*value));
        progress = true;
      }
    }
  }
}

void check_solved(std::span<const Equation> equations, const Values& values) {
  for (const Equation& equation : equations) {
    if (unknowns_of(equation, values).empty()) check(equation, values);
  }
}

void check_settled(const Chain& chain, std::span<const Equation> equations, const Values& values) {
  const auto listed = [](const Names& names) {
    return joined(names, " and ", [](const std::string& name) { return name; });
  };
  for (const Equation& equation : equations) {
    const Names unknowns = unknowns_of(equation, values);
    if (unknowns.empty()) continue;
    fail("{}, which does not settle {} in {}; give {} by name", fact_of(equation, values),
         listed(unknowns), equation.expression,
         unknowns.size() == 1   ? "it"
         : unknowns.size() == 2 ? "one"
                                : "all but one");
  }
  const Names unknowns = unknowns_of(chain.variables(), values);
  if (unknowns.empty()) return;
  fail("nothing settles {}; give {} by name", listed(unknowns),
       unknowns.size() == 1 ? "it" : "them");
}

}  // namespace plica::symbolic
