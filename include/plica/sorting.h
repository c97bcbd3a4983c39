/// Sorting, searching and sets, under the names of the Python Array API standard.
///
/// Sorts are stable. The two zeros tie, and NaN is the largest. Complex numbers have no order, and
/// throw `TypeError` where one is needed.
#pragma once

#include <plica/tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

// These results are pending.

/// Each line along the axis in order, or the int64 indices that would put it so.
Tensor sort(const Tensor& x, Index axis = -1, bool descending = false);
Tensor argsort(const Tensor& x, Index axis = -1, bool descending = false);

struct TopK {
  Tensor values;
  Tensor indices;
};
/// The `k` largest or smallest elements of each line, in order from that end.
TopK top_k(const Tensor& x, Index k, Index axis = -1, bool largest = true);

/// Lines in which each of the places `kth` has its sorted element, with none larger before it and
/// none smaller after it.
Tensor partition(const Tensor& x, const Indices& kth, Index axis = -1);

/// Before equal elements, or after them.
enum class SearchSide : std::uint8_t { Left, Right };
/// Where each of `values` belongs in an ascending vector, or in one that `sorter` puts in order.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, SearchSide side = SearchSide::Left,
                    const std::optional<Tensor>& sorter = std::nullopt);

/// Whether each element of `x` equals one of `members`, or with `invert` none.
Tensor isin(const Tensor& x, const Tensor& members, bool invert = false);

// The shapes of these results depend on the values, which are therefore read now.

/// The indices of the elements that are true or not 0, in row-major order: a vector for each axis.
std::vector<Tensor> nonzero(const Tensor& x);

/// The distinct elements in ascending order. Each NaN is distinct.
Tensor unique_values(const Tensor& x);

struct UniqueCounts {
  Tensor values;
  Tensor counts;
};
UniqueCounts unique_counts(const Tensor& x);

struct UniqueInverse {
  Tensor values;
  Tensor inverse_indices;  ///< Of the shape of `x`. Taken from `values`, they give it back.
};
UniqueInverse unique_inverse(const Tensor& x);

struct UniqueAll {
  Tensor values;
  Tensor indices;  ///< Where each value first occurs in the flattened `x`.
  Tensor inverse_indices;
  Tensor counts;
};
UniqueAll unique_all(const Tensor& x);

}  // namespace plica
#pragma GCC visibility pop
