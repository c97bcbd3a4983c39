/// The patterns of einops. A pattern has at most 4,096 bytes, and parsing and binding are cached.
#pragma once

#include <plica/dim.h>
#include <plica/tensor.h>

#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// A view with the axes split, reordered and merged as `pattern` says, such as
/// `rearrange(t, "b (h p) w -> b h (p w)", {{"p", 4}})`. Throws `ValueError` if it does not fit.
Tensor rearrange(const Tensor& tensor, std::string_view pattern, const Sizes& sizes = {});
/// The same for `stack(tensors)`.
Tensor rearrange(const std::vector<Tensor>& tensors, std::string_view pattern,
                 const Sizes& sizes = {});

/// Like `rearrange`, but an axis that is only on the right repeats the values.
Tensor repeat(const Tensor& tensor, std::string_view pattern, const Sizes& sizes = {});
Tensor repeat(const std::vector<Tensor>& tensors, std::string_view pattern,
              const Sizes& sizes = {});

/// Like `rearrange`, but an axis that is only on the left is reduced, by "sum", "prod", "mean",
/// "min", "max", "all" or "any". The result is pending.
Tensor reduce(const Tensor& tensor, std::string_view pattern, std::string_view reduction,
              const Sizes& sizes = {});

/// The sizes that one side of a pattern names, such as "b _ h ...". `_` skips an axis.
Sizes parse_shape(const Shape& shape, std::string_view pattern);
inline Sizes parse_shape(const Tensor& tensor, std::string_view pattern) {
  return parse_shape(tensor.shape(), pattern);
}

namespace detail {
// The view that `reduce` reduces along its last axis.
Tensor rows_to_reduce(const Tensor& tensor, std::string_view pattern, const Sizes& sizes);
}  // namespace detail

}  // namespace plica
#pragma GCC visibility pop
