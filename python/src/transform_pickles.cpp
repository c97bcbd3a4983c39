// Pickling `Dim`s and transforms, as calls of functions in `plica._pickle`.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "bindings.h"
#include "symbolic/polynomial.h"
#include "symbolic/state.h"

namespace plica::python {
namespace {

using namespace symbolic;

struct DimOperation {
  std::string_view name;
  Dim (*apply)(const Dim&, const Dim&);
};

// Those that make atoms come first, in the order of `Atom::Kind`.
constexpr DimOperation kOperations[] = {
    {"//", floor_div},
    {"%", plica::operator% }, {"min", min}, {"max", max},
     {"+", plica::operator+ }, {"*", plica::operator* }, {"/", plica::operator/ } };

nb::tuple call(const char* loader, const nb::tuple& arguments) {
  return nb::make_tuple(nb::module_::import_("plica._pickle").attr(loader), arguments);
}

nb::tuple call_on(std::string_view operation, const Dims& operands) {
  return call("load_dim", nb::tuple(nb::make_tuple(operation) + to_tuple(operands)));
}

// Takes off the outermost operation. Pickle does the same to the operands.
nb::tuple reduce_dim(const Dim& dim) {
  const auto form = Fraction::of(dim);
  const Polynomial& terms = form->numerator;
  if (!form->is_polynomial()) return call_on("/", {dim_of(terms), dim_of(form->denominator)});
  Dims operands;
  if (terms.size() > 1) {
    for (const Term& term : terms) operands.push_back(dim_of({term}));
    return call_on("+", operands);
  }
  if (terms[0].coefficient != 1 || terms[0].factors.size() > 1) {
    operands.emplace_back(terms[0].coefficient);
    for (const auto& atom : terms[0].factors) operands.push_back(dim_of({{1, {atom}}}));
    return call_on("*", operands);
  }
  const Atom& atom = *terms[0].factors[0];
  if (atom.kind != Atom::Kind::kVariable) {
    return call_on(kOperations[static_cast<int>(atom.kind) - 1].name, {atom.left, atom.right});
  }
  return call("load_dim",
              nb::make_tuple("variable", atom.name, atom.bounds.lower, atom.bounds.upper));
}

DimObject unpickle_dim(std::string_view name, const nb::args& arguments) {
  if (std::string_view variable;
      name == "variable" && arguments.size() == 3 && nb::try_cast(arguments[0], variable)) {
    return to_size(Dim(variable, *IntArg{arguments[1]}, *IntArg{arguments[2]}));
  }
  const DimOperation* const operation = std::ranges::find(kOperations, name, &DimOperation::name);
  if (operation == std::end(kOperations) || arguments.size() < 2) {
    fail(
        "unpickle: {} is no operation on {} operands; the pickle is damaged, or from a later plica",
        in_quotes(name), arguments.size());
  }
  const Dims operands = *DimsArg{arguments};
  return to_size(
      std::accumulate(operands.begin() + 1, operands.end(), operands[0], operation->apply));
}

nb::tuple reduce_transform(const Transform& transform) {
  const Chain& chain = State::of(transform).chain;
  nb::dict sizes;
  for (const auto& [name, value] : chain.fixed) sizes[name.c_str()] = value;
  if (chain.is_open) return call("load_pattern", nb::make_tuple(chain.pattern, sizes));
  nb::list steps;
  for (const Step& step : chain.steps) {
    steps.append(nb::make_tuple(kMoveNames[static_cast<int>(step.move)], to_tuple(step.axes),
                                to_tuple(step.sizes)));
  }
  nb::list requirements;
  for (const auto& [variable, value] : chain.requirements) {
    requirements.append(to_tuple(Dims{variable, value}));
  }
  return call("load_transform",
              nb::make_tuple(to_tuple(chain.input), steps, to_tuple(chain.stated_input),
                             requirements, chain.pattern, sizes));
}

Transform unpickle_transform(DimsArg shape,
                             const std::vector<std::tuple<std::string, IntsArg, DimsArg>>& steps,
                             DimsArg stated_shape,
                             const std::vector<std::tuple<Dim, DimArg>>& requirements,
                             std::string pattern, const nb::dict& sizes) {
  Chain chain{
      *shape, {}, *stated_shape, sizes_of(nb::borrow<nb::kwargs>(sizes)), {}, std::move(pattern)};
  checked_numel("unpickle", chain.input);
  if (replaced(chain.stated_input, values_of(chain.fixed)) != chain.input) {
    fail("unpickle: the shapes {} and {} disagree; the pickle is damaged", to_string(chain.input),
         to_string(chain.stated_input));
  }
  for (const auto& [name, axes, dims] : steps) {
    const auto* const move = std::ranges::find(kMoveNames, name);
    if (move == kMoveNames.end()) {
      fail("unpickle: {} is no step; the pickle is damaged, or from a later plica",
           in_quotes(name));
    }
    chain.add(static_cast<Move>(move - kMoveNames.begin()), *axes, *dims);
  }
  for (const auto& [variable, value] : requirements)
    chain.requirements.push_back({variable, *value});
  return State::make(std::move(chain));
}

}  // namespace

void bind_transform_pickles(nb::module_& module) {
  module.def(
      "_unpickle_dim", unpickle_dim,
      nb::sig(
          "def _unpickle_dim(operation: str, /, *operands: typing.Any) -> int | plica._core.Dim"));
  module.def("_unpickle_transform", unpickle_transform,
             nb::sig("def _unpickle_transform(*parts: typing.Any) -> plica._core.Transform"));
  nb::borrow<nb::class_<Dim>>(nb::type<Dim>()).def("__reduce__", reduce_dim);
  nb::borrow<nb::class_<Transform>>(nb::type<Transform>()).def("__reduce__", reduce_transform);
}

}  // namespace plica::python
