// Python objects as the operands of arithmetic.
#pragma once

#include <initializer_list>
#include <vector>

#include "arguments.h"
#include "gil.h"

namespace plica::python {

// Python's own numbers stay numbers, and so take the type of the tensors beside them. Lists and
// NumPy's scalars go to the device of those.
std::vector<TensorOrScalar> operands_of(std::initializer_list<nb::handle> objects);

// Indices go to the device of the tensor that they index, wherever they come from.
Tensor indices_for(const Tensor& indexed, nb::handle object);

// The standard's `repeat`, with one count or an array of them.
Tensor repeat_elements(const Tensor& x, nb::handle repeats, std::optional<Index> axis);

// Making pending work may evaluate it: if its operand is shared memory, or too deep in such work.
template <class Work>
auto make_pending(const Tensor& operand, const Work& work) {
  return work_on(operand, work);
}

}  // namespace plica::python
