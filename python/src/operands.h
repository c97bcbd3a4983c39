// Python objects as the operands of arithmetic.
#pragma once

#include <nanobind/stl/vector.h>

#include <array>
#include <span>
#include <tuple>

#include "arguments.h"
#include "gil.h"
#include "instances.h"

namespace plica::python {

// Whether an operator takes it. Anything else gets its turn to answer, and `t == None` is plainly
// false.
bool is_operand(nb::handle object);

// That of the first tensor among them which is not on the CPU, or else the CPU.
Device device_among(std::span<const nb::handle> objects);

// Python's own numbers stay numbers, and so take the type of the tensors beside them. Lists and
// NumPy's scalars go to the device of the tensors among `all`. A tensor is borrowed from `object`.
TensorOrScalar operand_of(nb::handle object, std::span<const nb::handle> all);

template <std::size_t kCount>
std::array<TensorOrScalar, kCount> operands_of(const std::array<nb::handle, kCount>& objects) {
  return std::apply(
      [&](auto... each) {
        return std::array<TensorOrScalar, kCount>{operand_of(each, objects)...};
      },
      objects);
}

// Lists and numbers go to the device of the tensors among them.
std::vector<Tensor> tensors_of(std::span<const nb::handle> objects);

inline AxesOrAll axes_of(const std::optional<IntsArg>& axis) {
  return axis ? AxesOrAll(**axis) : AxesOrAll();
}

using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;
inline TensorTuple tuple_of(const std::vector<Tensor>& tensors) {
  return nb::tuple(nb::cast(tensors));
}

// Indices go to the device of the tensor that they index, wherever they come from.
Tensor indices_for(const Tensor& indexed, nb::handle object);

// The standard's `repeat`, with one count or an array of them.
Tensor repeat_elements(const Tensor& x, nb::handle repeats, std::optional<Index> axis);

// The pending tensor that `make` returns, as a new object.
template <class Make>
TensorObject new_pending(const Make& make) {
  return new_tensor([&] { return make_pending(make); });
}

}  // namespace plica::python
