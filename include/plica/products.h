/// Matrix products and contractions, by NumPy's rules. Results are pending, in the `result_type` of
/// the operands.
///
/// Small floats are summed in float32, and integers wrap as their type does. Results do not depend
/// on the number of threads. Sizes that disagree throw `ValueError`.
#pragma once

#include <plica/tensor.h>

#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// The product of the matrices in the last two axes; the others broadcast. A vector is a row on the
/// left and a column on the right.
Tensor matmul(const Tensor& a, const Tensor& b);

/// Sums over the last `count` axes of `a` and the first of `b`, or over two lists of axes. The
/// result has the other axes of `a`, and then those of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, Index count = 2);
Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes);

/// The sum of `conj(a) * b` along an axis of each; the others broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, Index axis = -1);

/// Sums the products of the operands over the indices that the result lacks:
/// `einsum("bij,bjk->bik", {a, b})`, or with names, `"batch in, out in -> batch out"`. Three or
/// more are multiplied in a cheap order. Of one operand with nothing to sum, it is a view.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

}  // namespace plica
#pragma GCC visibility pop
