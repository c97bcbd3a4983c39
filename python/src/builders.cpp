#include "bindings.h"
#include "gil.h"
#include "imports.h"
#include "instances.h"

namespace plica::python {
namespace {

using MaybeDType = std::optional<DTypeArg>;
using MaybeOrder = std::optional<OrderArg>;
using MaybeDevice = std::optional<DeviceArg>;
using MaybeInts = std::optional<IntsArg>;

Device device_or_cpu(const MaybeDevice& device) { return parsed(device).value_or(Device()); }

// DLPack refuses with another error than the standard gives `asarray`.
Imported import_for_asarray(nb::handle object, std::optional<DType> hint, bool may_copy) {
  try {
    return import_tensor(object, hint, may_copy);
  } catch (const nb::python_error& error) {
    if (may_copy || !error.matches(PyExc_BufferError)) throw;
    throw ValueError(fmt::format("asarray: copy=False, but this {} does not share its memory: {}",
                                 type_of(object), nb::str(error.value()).c_str()));
  }
}

Tensor as_tensor(TensorArg object, MaybeDType dtype, MaybeOrder order, MaybeDevice device,
                 std::optional<bool> copy) {
  const std::optional<DType> wanted = parsed(dtype);
  const std::optional<Order> layout = parsed(order);
  const Imported imported = import_for_asarray(object.object, wanted, copy != false);
  Tensor tensor = imported.tensor;
  const Device place = parsed(device).value_or(tensor.device());
  const DType type = wanted.value_or(tensor.dtype());
  if (kind(tensor.dtype()) == Kind::Complex && kind(type) != Kind::Complex) {
    throw TypeError(
        fmt::format("asarray: {} would lose the imaginary parts; say so with astype", name(type)));
  }
  const bool ordered = !layout || (layout == Order::C ? tensor.is_row_major_contiguous()
                                                      : tensor.is_col_major_contiguous());

  const char* obstacle = imported.not_shared;
  if (!ordered) obstacle = "it is not contiguous in that order";
  if (type != tensor.dtype()) obstacle = "it has another type";
  if (place != tensor.device()) obstacle = "it is on another device";
  if (obstacle != nullptr && copy == false) {
    throw ValueError(fmt::format("asarray: copy=False, but this {} needs a copy: {}",
                                 type_of(object.object), obstacle));
  }
  if (place != tensor.device()) {
    // The CPU converts, because it can compute with every type.
    if (type != tensor.dtype()) {
      tensor = moved_to(Device(), tensor);
      tensor = work_on(tensor, [&] { return tensor.astype(type); });
    }
    if (layout == Order::F) return moved_to(place, tensor.transpose()).contiguous().transpose();
    return moved_to(place, tensor).contiguous();
  }
  const bool is_final =
      imported.not_shared != nullptr ? !tensor.is_pending() && tensor.is_writable() : copy != true;
  if (is_final && ordered && type == tensor.dtype()) return tensor;
  const Order kept = order_like(tensor);
  return work_on(tensor, [&] {
    const Fuse scope;
    return (type == tensor.dtype() ? tensor : tensor.astype(type)).copy(layout.value_or(kept));
  });
}

// Large memory is filled without the GIL.
template <class Build>
Tensor build(const Shape& shape, Device device, const Build& builder) {
  constexpr double kShortWork = 16384;
  double count = 1;
  for (const Index size : shape) count *= static_cast<double>(size);
  return count < kShortWork && device == Device() ? builder() : without_gil(builder);
}

void def_filled(nb::module_& module, const char* name,
                Tensor (*builder)(const Shape&, DType, Order, Device),
                Tensor (*like_builder)(const Tensor&, const Like&), const char* doc) {
  module.def(
      name,
      [builder](IntsArg shape, MaybeDType dtype, OrderArg order, MaybeDevice device) {
        const Shape sizes = *shape;
        const Device place = device_or_cpu(device);
        return build(sizes, place, [&, type = parsed(dtype).value_or(float64), layout = *order] {
          return builder(sizes, type, layout, place);
        });
      },
      "shape"_a, "dtype"_a = nb::none(), "order"_a = "C", nb::kw_only(), "device"_a = nb::none(),
      doc);
  module.def(
      fmt::format("{}_like", name).c_str(),
      [like_builder](TensorArg x, MaybeDType dtype, MaybeOrder order, MaybeDevice device,
                     MaybeInts shape, MaybeInts strides) {
        const Tensor model = *x;
        const Like like{parsed(dtype), parsed(order), parsed(device), parsed(shape),
                        parsed(strides)};
        return build(like.shape.value_or(model.shape()), like.device.value_or(model.device()),
                     [&] { return like_builder(model, like); });
      },
      "x"_a, "dtype"_a = nb::none(), "order"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
      "shape"_a = nb::none(), "strides"_a = nb::none(),
      fmt::format("As `{}`, with the shape, type, order and device of `x` unless given.", name)
          .c_str());
}

void bind_sequences(nb::module_& module) {
  module.def(
      "arange",
      [](ScalarArg start, std::optional<ScalarArg> stop, ScalarArg step, MaybeDType dtype,
         MaybeDevice device) {
        const Scalar first = stop ? *start : Scalar(0);
        const Device place = device_or_cpu(device);
        return new_tensor([&, end = *stop.value_or(start), pace = *step, type = parsed(dtype)] {
          const LibraryCall call(place != Device());
          return arange(first, end, pace, type, place);
        });
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, "dtype"_a = nb::none(), nb::kw_only(),
      "device"_a = nb::none(),
      R"(Values from `start` up to but not including `stop`, or from 0 up to `start`.

>>> plica.arange(1, 7, 2)
Tensor([1, 3, 5], dtype=int64)
)");
  module.def(
      "linspace",
      [](ScalarArg start, ScalarArg stop, IntArg num, bool endpoint, MaybeDType dtype,
         MaybeDevice device) {
        return without_gil([&, first = *start, last = *stop, count = *num, type = parsed(dtype),
                            place = device_or_cpu(device)] {
          return linspace(first, last, count, endpoint, type, place);
        });
      },
      "start"_a, "stop"_a, "num"_a = 50, nb::kw_only(), "endpoint"_a = true, "dtype"_a = nb::none(),
      "device"_a = nb::none(),
      R"(`num` evenly spaced values.

>>> plica.linspace(0, 1, 3)
Tensor([0. , 0.5, 1. ], dtype=float64)
)");
  module.def(
      "eye",
      [](IntArg n_rows, std::optional<IntArg> n_cols, IntArg k, MaybeDType dtype, OrderArg order,
         MaybeDevice device) {
        return without_gil([rows = *n_rows, columns = parsed(n_cols), offset = *k,
                            type = parsed(dtype).value_or(float64), layout = *order,
                            place = device_or_cpu(device)] {
          return eye(rows, columns, offset, type, layout, place);
        });
      },
      "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0, "dtype"_a = nb::none(), "order"_a = "C",
      nb::kw_only(), "device"_a = nb::none(), R"(A matrix of zeros with ones on the diagonal `k`.

>>> plica.eye(2, dtype=int).tolist()
[[1, 0], [0, 1]]
)");
}

}  // namespace

void bind_builders(nb::module_& module) {
  module.def(
      "asarray", as_tensor, "obj"_a.none(), "dtype"_a = nb::none(), "order"_a = nb::none(),
      nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
      R"(A tensor that shares the memory of an array, a tensor or a buffer, and keeps it alive.

Lists, scalars and big-endian data are copied, as is anything of another `dtype` or `order`;
`copy=False` then raises ValueError.

>>> a = np.arange(3)
>>> plica.asarray(a)[0] = 7
>>> a
array([7, 1, 2])
)");
  def_filled(module, "empty", empty, empty_like, "New, uninitialised memory; float64 by default.");
  def_filled(module, "zeros", zeros, zeros_like, R"(New memory that holds 0; float64 by default.

>>> plica.zeros(2, plica.int8)
Tensor([0, 0], dtype=int8)
)");
  def_filled(module, "ones", ones, ones_like, "New memory that holds 1; float64 by default.");
  module.def(
      "full",
      [](IntsArg shape, ScalarArg fill_value, MaybeDType dtype, OrderArg order,
         MaybeDevice device) {
        const Shape sizes = *shape;
        const Device place = device_or_cpu(device);
        return build(sizes, place, [&, value = *fill_value, type = parsed(dtype), layout = *order] {
          return full(sizes, value, type, layout, place);
        });
      },
      "shape"_a, "fill_value"_a, "dtype"_a = nb::none(), "order"_a = "C", nb::kw_only(),
      "device"_a = nb::none(),
      R"(New memory that holds one value, by default under that value's type.

>>> plica.full(2, True)
Tensor([ True,  True], dtype=bool)
)");
  module.def(
      "full_like",
      [](TensorArg x, ScalarArg fill_value, MaybeDType dtype, MaybeOrder order, MaybeDevice device,
         MaybeInts shape, MaybeInts strides) {
        const Tensor model = *x;
        const Like like{parsed(dtype), parsed(order), parsed(device), parsed(shape),
                        parsed(strides)};
        return build(like.shape.value_or(model.shape()), like.device.value_or(model.device()),
                     [&, value = *fill_value] { return full_like(model, value, like); });
      },
      "x"_a, "fill_value"_a, "dtype"_a = nb::none(), "order"_a = nb::none(), nb::kw_only(),
      "device"_a = nb::none(), "shape"_a = nb::none(), "strides"_a = nb::none(),
      "As `full`, with the shape, type, order and device of `x` unless given.");
  bind_sequences(module);
}

}  // namespace plica::python
