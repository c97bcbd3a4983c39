// Reductions and running results.
#include <tuple>

#include "bindings.h"
#include "imports.h"
#include "operands.h"

namespace plica::python {
namespace {

using MaybeAxes = std::optional<IntsArg>;
using MaybeDType = std::optional<DTypeArg>;

// `function` takes the tensor, the axes, `keepdims` and what `parse` makes of `Option`. With a
// class, it is a method too.
template <class... Option, class Function, class... Extras>
void def_reduction(nb::module_& module, TensorClass* tensor, const char* name, const char* doc,
                   Function function, const Extras&... extras) {
  const auto method = [function](const Tensor& x, MaybeAxes axis, bool keepdims, Option... option) {
    const auto parse = [](const auto& given) {
      if constexpr (requires { parsed(given); }) {
        return parsed(given);
      } else {
        return given;
      }
    };
    static_cast<void>(parse);
    return new_pending([&, axes = axes_of(axis), ... value = parse(option)] {
      return function(x, axes, keepdims, value...);
    });
  };
  if (tensor != nullptr)
    tensor->def(name, method, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, extras...,
                doc);
  module.def(
      name,
      [method](TensorArg x, MaybeAxes axis, bool keepdims, Option... option) {
        return with_tensor(
            x, [&](const Tensor& values) { return method(values, axis, keepdims, option...); });
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, extras..., doc);
}

void def_cumulative(nb::module_& module, const char* name, decltype(&cumulative_sum) function,
                    const char* doc) {
  module.def(
      name,
      [function](TensorArg x, std::optional<IntArg> axis, MaybeDType dtype, bool include_initial) {
        return with_tensor(x, [&](const Tensor& values) {
          return new_pending([&, line = parsed(axis), type = parsed(dtype)] {
            return function(values, line, include_initial, type);
          });
        });
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
      "include_initial"_a = false, doc);
}

Tensor difference(TensorArg x, IntArg axis, IntArg n, std::optional<TensorArg> prepend,
                  std::optional<TensorArg> append) {
  const Tensor values = *x;
  const Index line = *axis;
  Shape edge = values.shape();
  static_cast<void>(values.dim(line));
  edge[line < 0 ? line + values.ndim() : line] = 1;
  std::vector<Tensor> pieces = {values};
  const auto add = [&](const std::optional<TensorArg>& given, std::size_t place) {
    if (!given) return;
    const Tensor piece = import_beside(values.device(), given->object);
    pieces.insert(pieces.begin() + place, piece.ndim() == 0 ? piece.expand(edge) : piece);
  };
  add(append, 1);
  add(prepend, 0);
  return without_gil([&, order = *n] {
    return diff(pieces.size() > 1 && order != 0 ? concat(pieces, line) : values, line, order);
  });
}

// As in NumPy, `dtype` is that of the work and of the result.
template <class Function>
Tensor in_type(const Tensor& x, std::optional<DType> dtype, const Function& function) {
  if (!dtype) return function(x);
  const Fuse scope;
  const Tensor result = function(x.astype(result_type(x.dtype(), *dtype)));
  return result.dtype() == *dtype ? result : result.astype(*dtype);
}

template <class Mean>
void def_mean(nb::module_& module, TensorClass* tensor, const char* name, const char* doc,
              Mean function) {
  def_reduction<MaybeDType>(
      module, tensor, name, doc,
      [function](const Tensor& x, const AxesOrAll& axes, bool keepdims,
                 std::optional<DType> dtype) {
        return in_type(x, dtype,
                       [&](const Tensor& values) { return function(values, axes, keepdims); });
      },
      "dtype"_a = nb::none());
}

template <class Variance>
void def_variance(nb::module_& module, TensorClass* tensor, const char* name, const char* doc,
                  Variance function) {
  def_reduction<double, double, MaybeDType>(
      module, tensor, name, doc,
      [function, name](const Tensor& x, const AxesOrAll& axes, bool keepdims, double correction,
                       double ddof, std::optional<DType> dtype) {
        if (correction != 0 && ddof != 0)
          throw ValueError(fmt::format("{}: ddof is another name for correction; give one", name));
        return in_type(x, dtype, [&](const Tensor& values) {
          return function(values, axes, keepdims, correction + ddof);
        });
      },
      "correction"_a = 0.0, "ddof"_a = 0.0, "dtype"_a = nb::none());
}

void bind_statistical_reductions(nb::module_& module) {
  const auto doc = [](std::string_view name) {
    return fmt::format("As `{}`, skipping NaN.", name.substr(3));
  };
  def_reduction(module, nullptr, "median",
                "The middle element, or the mean of two; NaN if there is one.", median);
  for (const auto& [name, function] : {std::pair("nanmin", &nanmin),
                                       {"nanmax", nanmax},
                                       {"nanargmin", nanargmin},
                                       {"nanargmax", nanargmax},

                                       {"nanmedian", nanmedian}})
    def_reduction(module, nullptr, name, doc(name).c_str(), function);
  for (const auto& [name, function] : {std::pair("nansum", &nansum), {"nanprod", nanprod}})
    def_reduction<MaybeDType>(module, nullptr, name, doc(name).c_str(), function,
                              "dtype"_a = nb::none());
  def_mean(module, nullptr, "nanmean", "As `mean`, skipping NaN.", nanmean);
  def_variance(module, nullptr, "nanvar", "As `var`, skipping NaN.", nanvar);
  def_variance(module, nullptr, "nanstd", "As `std`, skipping NaN.", nanstd);
  module.def(
      "softmax",
      [](TensorArg x, std::optional<IntsArg> axis) {
        return new_pending([values = *x, axes = axes_of(axis)] { return softmax(values, axes); });
      },
      "x"_a, "axis"_a.none() = -1, "`exp(x)` over its sum along these axes, without overflow.");
}

}  // namespace

void bind_reductions(nb::module_& module, TensorClass& tensor) {
  bind_statistical_reductions(module);
  using Plain = Tensor (*)(Tensor, const AxesOrAll&, bool);
  for (const auto& [name, function, doc] :
       std::initializer_list<std::tuple<const char*, Plain, const char*>>{
           {"min", min, "The smallest element along these axes, or of all; NaN if there is one."},
           {"max", max, "The largest element along these axes, or of all; NaN if there is one."},
           {"argmin", argmin, "The first place of the smallest element, or of a NaN."},
           {"argmax", argmax, "The first place of the largest element, or of a NaN."},
           {"all", all, "Whether every element along these axes is true or not 0."},
           {"any", any, "Whether some element along these axes is true or not 0."},
           {"count_nonzero", count_nonzero,
            "How many elements along these axes are true or not 0."}}) {
    def_reduction(module, &tensor, name, doc, function);
  }
  def_reduction<MaybeDType>(module, &tensor, "sum",
                            R"(The sum along these axes, or of all elements; 64-bit for integers.

>>> plica.sum([[1, 2], [3, 4]], axis=0).tolist()
[4, 6]
)",
                            sum, "dtype"_a = nb::none());
  def_reduction<MaybeDType>(module, &tensor, "prod", "The product, as `sum`.", prod,
                            "dtype"_a = nb::none());
  def_mean(module, &tensor, "mean",
           "The mean along these axes, or of all elements; float64 for integers.", mean);
  def_variance(module, &tensor, "var", "The variance, over the count less `correction` or `ddof`.",
               var);
  def_variance(module, &tensor, "std", "The root of `var`.", plica::std);
  def_cumulative(module, "cumulative_sum", cumulative_sum, R"(Running sums along an axis.

>>> plica.cumulative_sum([1, 2, 3], include_initial=True).tolist()
[0, 1, 3, 6]
)");
  def_cumulative(module, "cumulative_prod", cumulative_prod, "Running products along an axis.");
  module.def("diff", difference, "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1,
             "prepend"_a = nb::none(), "append"_a = nb::none(),
             "Each element less the one before it along an axis, `n` times over.");
}

}  // namespace plica::python
