/// Order statistics, counts, and the reductions that skip NaN, as NumPy has them.
#pragma once

#include <plica/tensor.h>

#include <optional>
#include <utility>

#pragma GCC visibility push(default)
namespace plica {

/// NaN if an element is, or if there is none. Bools and integers give float64.
Tensor median(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
/// The same for the share `q`, from 0 to 1, interpolated linearly between two elements.
Tensor quantile(const Tensor& x, double q, const AxesOrAll& axes = {}, bool keepdims = false);
/// For several shares it is float64, and their axes come first.
Tensor quantile(const Tensor& x, const Tensor& q, const AxesOrAll& axes = {},
                bool keepdims = false);

/// How often each number from 0 on occurs in a vector of integers, or the float64 sum of its
/// weights. It is computed now.
Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights = std::nullopt,
                Index minlength = 0);

struct Histogram {
  Tensor counts;
  Tensor edges;
};
/// The elements from each edge up to the next. The last bin includes its upper edge. It is computed
/// now.
Histogram histogram(const Tensor& x, const Tensor& edges,
                    const std::optional<Tensor>& weights = std::nullopt);
/// The same with equal bins over a range, or from the smallest element to the largest.
Histogram histogram(const Tensor& x, Index bins = 10,
                    std::optional<std::pair<double, double>> range = std::nullopt,
                    const std::optional<Tensor>& weights = std::nullopt);

// As the functions without "nan", of the elements that are not NaN. Of none, a sum is 0, a product
// is 1, a place throws `ValueError`, and the others are NaN.
Tensor nansum(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false,
              std::optional<DType> dtype = std::nullopt);
Tensor nanprod(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false,
               std::optional<DType> dtype = std::nullopt);
Tensor nanmin(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanmax(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanargmin(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanargmax(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanmean(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanvar(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false,
              double correction = 0);
Tensor nanstd(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false,
              double correction = 0);
Tensor nanmedian(const Tensor& x, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanquantile(const Tensor& x, double q, const AxesOrAll& axes = {}, bool keepdims = false);
Tensor nanquantile(const Tensor& x, const Tensor& q, const AxesOrAll& axes = {},
                   bool keepdims = false);

}  // namespace plica
#pragma GCC visibility pop
