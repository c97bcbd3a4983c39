// Pickling `Dim`s and transforms, as calls of functions in `plica._pickle`.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <plica/detail/symbolic.h>

#include "bindings.h"

namespace plica::python {
namespace {

nb::tuple call(const char* loader, const nb::tuple& arguments) {
  return nb::make_tuple(nb::module_::import_("plica._pickle").attr(loader), arguments);
}

// Takes off the outermost operation. Pickle does the same to the operands.
nb::tuple reduce_dim(const Dim& dim) {
  const auto [operation, operands, name] = detail::parts_of(dim);
  const nb::tuple head = name.empty() ? nb::make_tuple(operation) : nb::make_tuple(operation, name);
  return call("load_dim", nb::tuple(head + to_tuple(operands)));
}

DimObject unpickle_dim(std::string_view operation, const nb::args& arguments) {
  if (std::string name;
      operation == "variable" && arguments.size() == 3 && nb::try_cast(arguments[0], name)) {
    return to_size(detail::from_parts(
        detail::DimParts{operation, {*IntArg{arguments[1]}, *IntArg{arguments[2]}}, name}));
  }
  return to_size(detail::from_parts(detail::DimParts{operation, *DimsArg{arguments}}));
}

nb::tuple reduce_transform(const Transform& transform) {
  const detail::TransformParts parts = detail::parts_of(transform);
  nb::dict sizes;
  for (const auto& [name, value] : parts.fixed) sizes[name.c_str()] = value;
  if (parts.is_open) return call("load_pattern", nb::make_tuple(parts.pattern, sizes));
  nb::list steps;
  for (const detail::StepParts& step : parts.steps)
    steps.append(nb::make_tuple(step.move, to_tuple(step.axes), to_tuple(step.sizes)));
  nb::list requirements;
  for (const auto& [variable, value] : parts.requirements)
    requirements.append(to_tuple(Dims{variable, value}));
  return call("load_transform",
              nb::make_tuple(to_tuple(parts.input), steps, to_tuple(parts.stated_input),
                             requirements, parts.pattern, sizes));
}

Transform unpickle_transform(DimsArg shape,
                             const std::vector<std::tuple<std::string, IntsArg, DimsArg>>& steps,
                             DimsArg stated_shape,
                             const std::vector<std::tuple<Dim, DimArg>>& requirements,
                             std::string pattern, const nb::dict& sizes) {
  detail::TransformParts parts{
      *shape, {}, *stated_shape, {}, std::move(pattern), sizes_of(nb::borrow<nb::kwargs>(sizes))};
  for (const auto& [move, axes, dims] : steps) parts.steps.push_back({move, *axes, *dims});
  for (const auto& [variable, value] : requirements)
    parts.requirements.emplace_back(variable, *value);
  return detail::from_parts(parts);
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
