// Sorting, searching and sets. `plica._sets` names the parts of results that have several.
#include <nanobind/stl/vector.h>
#include <plica/detail/text.h>

#include "bindings.h"
#include "imports.h"
#include "operands.h"

namespace plica::python {
namespace {

// None stands for the flattened tensor.
template <class Sort>
TensorObject sorted_along(TensorArg x, const std::optional<IntArg>& axis, const Sort& sort) {
  return with_tensor(x, [&](const Tensor& values) {
    return new_pending([&, line = parsed(axis)] {
      return line ? sort(values, *line) : sort(values.reshape({values.size()}), 0);
    });
  });
}

void def_sort(nb::module_& module, const char* name, decltype(&sort) function, const char* doc) {
  module.def(
      name,
      [function](TensorArg x, std::optional<IntArg> axis, bool descending, bool /*stable*/) {
        return sorted_along(x, axis, [&](const Tensor& values, Index line) {
          return function(values, line, descending);
        });
      },
      "x"_a, "axis"_a.none() = -1, nb::kw_only(), "descending"_a = false, "stable"_a = true, doc);
}

// Results that have several parts. `function` reads the values now.
template <class Function>
auto parts_of(TensorArg x, const Function& function) {
  return with_tensor(
      x, [&](const Tensor& values) { return work_on(values, [&] { return function(values); }); });
}

void bind_sets(nb::module_& module) {
  using Parts = std::vector<Tensor>;
  module.def(
      "unique_values", [](TensorArg x) { return parts_of(x, unique_values); }, "x"_a,
      R"(The distinct elements in ascending order. Each NaN is distinct.

>>> plica.unique_values([3, 1, 3]).tolist()
[1, 3]
)");
  module.def("_unique_counts", [](TensorArg x) {
    auto [values, counts] = parts_of(x, unique_counts);
    return Parts{values, counts};
  });
  module.def("_unique_inverse", [](TensorArg x) {
    auto [values, inverse] = parts_of(x, unique_inverse);
    return Parts{values, inverse};
  });
  module.def("_unique_all", [](TensorArg x) {
    auto [values, indices, inverse, counts] = parts_of(x, unique_all);
    return Parts{values, indices, inverse, counts};
  });
  module.def("_top_k", [](TensorArg x, IntArg k, IntArg axis, bool largest) {
    auto [values, indices] = parts_of(x, [count = *k, line = *axis, largest](const Tensor& all) {
      return top_k(all, count, line, largest);
    });
    return Parts{values, indices};
  });
  module.def(
      "nonzero", [](TensorArg x) { return tuple_of(parts_of(x, nonzero)); }, "x"_a,
      R"(For each axis, the indices of the elements that are true or not 0.

>>> [each.tolist() for each in plica.nonzero([[0, 5], [7, 0]])]
[[0, 1], [1, 0]]
)");
  module.def(
      "isin",
      [](TensorArg x1, TensorArg x2, bool invert) {
        const std::vector<Tensor> both = tensors_of(std::array{x1.object, x2.object});
        return work_on(both[0], [&] { return isin(both[0], both[1], invert); });
      },
      "x1"_a, "x2"_a, nb::kw_only(), "invert"_a = false,
      "Whether each element of `x1` equals one of `x2`.");
}

}  // namespace

void bind_sorting(nb::module_& module) {
  def_sort(module, "sort", sort,
           R"(Each line along an axis in order, as a pending tensor. It is always stable.

The two zeros tie, and NaN is the largest.

>>> plica.sort([2.0, plica.nan, -1.0]).tolist()
[-1.0, 2.0, nan]
)");
  def_sort(module, "argsort", argsort, "The indices that would `sort` each line.");
  module.def(
      "partition",
      [](TensorArg x, IntsArg kth, std::optional<IntArg> axis) {
        return sorted_along(x, axis, [places = *kth](const Tensor& values, Index line) {
          return partition(values, places, line);
        });
      },
      "x"_a, "kth"_a, "axis"_a.none() = -1,
      "Lines with their sorted elements at `kth`, none larger before those, and none smaller "
      "after.");
  module.def(
      "searchsorted",
      [](TensorArg x1, TensorArg x2, std::string_view side, std::optional<TensorArg> sorter) {
        if (side != "left" && side != "right")
          throw ValueError(fmt::format("searchsorted: the side is {}; use \"left\" or \"right\"",
                                       detail::in_quotes(side)));
        const std::vector<Tensor> both = tensors_of(std::array{x1.object, x2.object});
        const auto order =
            sorter ? std::optional(indices_for(both[0], sorter->object)) : std::nullopt;
        return work_on(both[0], [&] {
          return searchsorted(both[0], both[1],
                              side == "left" ? SearchSide::Left : SearchSide::Right, order);
        });
      },
      "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none(),
      R"(Where each of `x2` belongs in the ascending vector `x1`, as a pending tensor.

>>> plica.searchsorted([10, 20, 30], [5, 20], side="right").tolist()
[0, 2]
)");
  bind_sets(module);
}

}  // namespace plica::python
