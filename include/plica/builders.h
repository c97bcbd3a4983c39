#pragma once

#include <plica/tensor.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// New memory that is uninitialised, or holds 0, 1 or `value`. `full` takes the type of `value`
/// unless one is given.
Tensor empty(const Shape& shape, DType dtype = float64, Order order = Order::C, Device device = {});
Tensor zeros(const Shape& shape, DType dtype = float64, Order order = Order::C, Device device = {});
Tensor ones(const Shape& shape, DType dtype = float64, Order order = Order::C, Device device = {});
Tensor full(const Shape& shape, Scalar value, std::optional<DType> dtype = std::nullopt,
            Order order = Order::C, Device device = {});

/// Where a `_like` tensor differs from its model: `zeros_like(t, {.dtype = float32})`.
struct Like {
  std::optional<DType> dtype = std::nullopt;
  std::optional<Order> order = std::nullopt;
  std::optional<Device> device = std::nullopt;
  std::optional<Shape> shape = std::nullopt;
  std::optional<Strides> strides = std::nullopt;  ///< In place of an order.
};

/// The order that a tensor made from `model` keeps: F if that is column-major and not row-major.
inline Order order_like(const Tensor& model) {
  return model.is_col_major() && !model.is_row_major() ? Order::F : Order::C;
}

/// New memory with the shape, type, device and memory order of `model`.
Tensor empty_like(const Tensor& model, const Like& changes = {});
Tensor zeros_like(const Tensor& model, const Like& changes = {});
Tensor ones_like(const Tensor& model, const Like& changes = {});
Tensor full_like(const Tensor& model, Scalar value, const Like& changes = {});

/// `start`, `start + step`, ... up to but not including `stop`. Unless a type is given it is int64
/// for integers, else float64.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = std::nullopt,
              Device device = {});
Tensor arange(Scalar stop, std::optional<DType> dtype = std::nullopt, Device device = {});

/// `count` evenly spaced values from `start` to `stop`, which is the last one if `endpoint` is set.
/// Unless a type is given it is float64, or complex128 if an end is complex.
Tensor linspace(Scalar start, Scalar stop, Index count, bool endpoint = true,
                std::optional<DType> dtype = std::nullopt, Device device = {});

/// A matrix of zeros with ones on the diagonal `offset`. It is square unless `columns` is given.
Tensor eye(Index rows, std::optional<Index> columns = std::nullopt, Index offset = 0,
           DType dtype = float64, Order order = Order::C, Device device = {});

/// Shares memory that is not plica's, read-only if the pointer is const. `data` is the element at
/// index 0, and may be unaligned. `strides` are in elements, and row-major if empty. The tensor and
/// its views hold `owner`; without one, the memory must outlive them. Results of other operations
/// do not depend on it, once they are outside `fuse`.
Tensor from_memory(void* data, DType dtype, const Shape& shape, const Strides& strides = {},
                   std::shared_ptr<void> owner = nullptr);
Tensor from_memory(const void* data, DType dtype, const Shape& shape, const Strides& strides = {},
                   std::shared_ptr<void> owner = nullptr);

/// The values that the elements have in the other byte order, as a pending tensor.
Tensor byteswap(const Tensor& tensor);

namespace detail {
/// Lets the memory of a new tensor from `from_memory` count as plica's own whenever `test` says of
/// its owner that nobody else can reach it. Any thread may call that, and it must stay true.
void set_sole_holder_test(const Tensor& tensor, bool (*test)(const void* owner));
Tensor empty_for_values(Index count, const Shape& shape, DType dtype, Order order);
}  // namespace detail

/// A vector that shares the memory of `values`, which must outlive it.
template <Element T, std::size_t kExtent>
Tensor asarray(std::span<T, kExtent> values) {
  return from_memory(values.data(), dtype_of<T>, {static_cast<Index>(values.size())});
}
template <Element T>
Tensor asarray(std::vector<T>& values) {
  return asarray(std::span(values));
}
template <Element T>
Tensor asarray(const std::vector<T>& values) {
  return asarray(std::span(values));
}
/// A vector that takes over the memory of `values`.
template <Element T>
Tensor asarray(std::vector<T>&& values) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  Tensor tensor = from_memory(owner->data(), dtype_of<T>, {std::ssize(*owner)}, {}, owner);
  detail::set_sole_holder_test(tensor, [](const void* /*owner*/) { return true; });
  return tensor;
}

/// A copy of `values`, which list the elements in `order`. Throws unless the counts agree.
template <class Sequence,
          Element T = std::iter_value_t<decltype(std::begin(std::declval<const Sequence&>()))>>
Tensor from_array(const Sequence& values, const Shape& shape, Order order = Order::C,
                  Device device = {}) {
  const Tensor tensor = detail::empty_for_values(std::ssize(values), shape, dtype_of<T>, order);
  const SharedMemory memory = tensor.share(true);
  T* next = static_cast<T*>(memory.data);
  for (const auto& value : values) *next++ = value;
  return order == Order::C ? tensor.to(device) : tensor.transpose().to(device).transpose();
}
template <Element T>
Tensor from_array(std::initializer_list<T> values, const Shape& shape, Order order = Order::C,
                  Device device = {}) {
  return from_array(std::span(values), shape, order, device);
}

}  // namespace plica
#pragma GCC visibility pop
