/// Reductions and running results, under the names of the Python Array API standard.
///
/// All but small results are pending. Without `axes`, all elements are reduced; an empty list
/// reduces none. `keepdims` leaves the reduced axes in place with size 1. Results do not depend on
/// the number of threads.
#pragma once

#include <plica/tensor.h>

#include <optional>

#pragma GCC visibility push(default)
namespace plica {

/// Bools and integers add and multiply as int64, or as uint64 if unsigned, unless a type is given.
Tensor sum(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false,
           std::optional<DType> dtype = std::nullopt);
Tensor prod(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false,
            std::optional<DType> dtype = std::nullopt);

/// NaN if any element is. They throw `ValueError` if a reduced axis is empty.
Tensor min(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor max(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);
/// The first place of that element, as an int64. Over several axes it counts in row-major order.
Tensor argmin(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor argmax(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);

/// Bools and integers give float64, and no elements give NaN.
Tensor mean(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);
/// The squared distances from the mean, over their count less `correction`; and its root.
Tensor var(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false, double correction = 0);
Tensor std(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false, double correction = 0);

/// Of the elements that are true or not 0.
Tensor all(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor any(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor count_nonzero(Tensor x, const AxesOrAll& axes = {}, bool keepdims = false);

/// Running results along an axis, which only a vector may leave out, with the types of `sum`.
/// `include_initial` puts 0 or 1 in front.
Tensor cumulative_sum(const Tensor& x, std::optional<Index> axis = std::nullopt,
                      bool include_initial = false, std::optional<DType> dtype = std::nullopt);
Tensor cumulative_prod(const Tensor& x, std::optional<Index> axis = std::nullopt,
                       bool include_initial = false, std::optional<DType> dtype = std::nullopt);

/// Each element less the one before it along `axis`, `n` times over.
Tensor diff(const Tensor& x, Index axis = -1, Index n = 1);

}  // namespace plica
#pragma GCC visibility pop
