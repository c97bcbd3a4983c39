// Quantiles, counts and random numbers.
#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "imports.h"
#include "operands.h"

namespace plica::python {
namespace {

using MaybeTensor = std::optional<TensorArg>;

std::optional<Tensor> beside(const Tensor& x, const MaybeTensor& other) {
  return other ? std::optional(import_beside(x.device(), other->object)) : std::nullopt;
}

template <class Function>
void def_quantile(nb::module_& module, const char* name, Function function) {
  module.def(
      name,
      [function](TensorArg x, TensorArg q, std::optional<IntsArg> axis, bool keepdims) {
        const auto with = [&, values = *x, axes = axes_of(axis)](const auto& shares) {
          return work_on(values, [&] { return function(values, shares, axes, keepdims); });
        };
        return is_python_number(q.object) ? with(nb::cast<double>(q.object)) : with(*q);
      },
      "x"_a, "q"_a, "axis"_a.none(), "keepdims"_a);
}

std::pair<Tensor, Tensor> count_into_bins(TensorArg x, TensorArg bins,
                                          std::optional<std::pair<double, double>> range,
                                          MaybeTensor weights) {
  const Tensor values = *x;
  const Tensor edges = import_beside(values.device(), bins.object);
  auto [counts, used] = work_on(values, [&, each = beside(values, weights)] {
    if (edges.ndim() > 0 || !is_integer(edges.dtype())) return histogram(values, edges, each);
    return histogram(values, edges.item<Index>(), range, each);
  });
  return {counts, used};
}

// `plica.random` gives it NumPy's manners, and a lock.
void bind_generator(nb::module_& module) {
  const auto floats = [](decltype(&Generator::uniform) draw) {
    return [draw](Generator& self, IntsArg shape, DTypeArg dtype) {
      return make_pending([&, sizes = *shape, type = *dtype] { return (self.*draw)(sizes, type); });
    };
  };
  nb::class_<Generator>(module, "_Generator")
      .def("__init__", [](Generator* self, std::uint64_t seed, DeviceArg device,
                          std::uint64_t counter) { new (self) Generator(seed, *device, counter); })
      .def_prop_ro("seed", &Generator::seed)
      .def_prop_ro("device", &Generator::device)
      .def_prop_ro("counter", &Generator::counter)
      .def("uniform", floats(&Generator::uniform))
      .def("normal", floats(&Generator::normal))
      .def("integers",
           [](Generator& self, ScalarArg low, ScalarArg high, IntsArg shape, DTypeArg dtype,
              bool endpoint) {
             return make_pending([&, from = *low, to = *high, sizes = *shape, type = *dtype] {
               return self.integers(from, to, sizes, type, endpoint);
             });
           })
      .def("permutation", [](Generator& self, IntArg count) {
        return make_pending([&, size = *count] { return self.permutation(size); });
      });
}

}  // namespace

void bind_statistics(nb::module_& module) {
  def_quantile(module, "_quantile", [](const auto&... all) { return quantile(all...); });
  def_quantile(module, "_nanquantile", [](const auto&... all) { return nanquantile(all...); });
  module.def(
      "bincount",
      [](TensorArg x, MaybeTensor weights, IntArg minlength) {
        const Tensor values = *x;
        return work_on(values, [&, each = beside(values, weights), least = *minlength] {
          return bincount(values, each, least);
        });
      },
      "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
      R"(How often each number from 0 on occurs in a vector, or the sum of its weights.

>>> plica.bincount([2, 0, 2]).tolist()
[1, 0, 2]
)");
  module.def("histogram", count_into_bins, "x"_a, "bins"_a = 10, "range"_a = nb::none(),
             nb::kw_only(), "weights"_a = nb::none(),
             R"(The counts and the edges of so many equal bins, or of the bins between given edges.

>>> plica.histogram([0, 1, 1, 4], 2)[0].tolist()
[3, 1]
)");
  bind_generator(module);
}

}  // namespace plica::python
