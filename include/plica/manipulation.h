/// The Python Array API standard's functions that select and arrange. Views are members of
/// `Tensor`.
#pragma once

#include <plica/math.h>
#include <plica/tensor.h>

#include <optional>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace plica {

/// The shape that all of them broadcast to. Throws `ValueError` if there is none.
Shape broadcast_shapes(const std::vector<Shape>& shapes);
/// Views of that shape.
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);
/// A view for each index of an axis.
std::vector<Tensor> unstack(const Tensor& x, Index axis = 0);
/// Views of that many equal pieces along an axis, or of the pieces between those places.
std::vector<Tensor> split(const Tensor& x, Index sections, Index axis = 0);
std::vector<Tensor> split_at(const Tensor& x, const Indices& places, Index axis = 0);

// These results are pending.

/// Each vector, repeated over a grid of all. With "xy", the first two axes are swapped; else "ij".
std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing = "xy");
/// Zeros above or below the diagonal `k` of the last two axes.
Tensor tril(const Tensor& x, Index k = 0);
Tensor triu(const Tensor& x, Index k = 0);

/// Each element that many times along an axis, or along the flattened tensor. `repeats` may have a
/// count for each element, and is then read now.
Tensor repeat(const Tensor& x, Index repeats, std::optional<Index> axis = std::nullopt);
Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<Index> axis = std::nullopt);

/// The elements at integer `indices`, whose axes take the place of `axis`, or of the flattened
/// tensor's. Negative indices count from the end. They are read now, and one that is out of range
/// throws `IndexError`.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<Index> axis = std::nullopt);
/// The same, with `indices` of the rank of `x`, which broadcast with it along the other axes.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, Index axis = -1);

/// Writes `values`, broadcast and converted, to what `target[subscripts]` selects: `scatter(t, {t <
/// 0}, 0)`. Where an index repeats, the last value stays. Indices and values are read first, and
/// one that is out of range throws `IndexError` with nothing written.
void scatter(const Tensor& target, const std::vector<Subscript>& subscripts,
             const TensorOrScalar& values);
/// The same, but it adds them, once for each time that an index occurs.
void scatter_add(const Tensor& target, const std::vector<Subscript>& subscripts,
                 const TensorOrScalar& values);

}  // namespace plica
#pragma GCC visibility pop
