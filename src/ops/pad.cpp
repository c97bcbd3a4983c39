#include <plica/tensor.h>

#include <array>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/text.h"
#include "ops/indexing.h"
#include "ops/joins.h"
#include "ops/scalars.h"

namespace plica {
namespace {

// In the order of `PadMode`.
constexpr std::array<std::string_view, 5> kModeNames = {"constant", "reflect", "symmetric", "wrap",
                                                        "edge"};

Tensor pad_edge(const Tensor& tensor, int axis, Padding cells) {
  const auto border = [&](Index index, Index count) {
    Shape shape = tensor.shape();
    shape[axis] = count;
    return along(tensor, axis, {index, index + 1}).expand(shape);
  };
  return concat({border(0, cells.before), tensor, border(tensor.dim(axis) - 1, cells.after)}, axis);
}

// Cycles through `period` along `axis`, for a result that has `size` cells between its borders.
Tensor pad_periodic(const Tensor& period, int axis, Padding cells, Index size) {
  Indices starts(period.ndim(), 0);
  Shape sizes = period.shape();
  starts[axis] = floor_mod(-cells.before, sizes[axis]);
  sizes[axis] = cells.before + size + cells.after;
  return cycled("pad", period, starts, sizes);
}

// `skipped` cells at each end are not mirrored.
Tensor pad_mirror(const Tensor& tensor, int axis, Padding cells, Index skipped) {
  const Index size = tensor.dim(axis);
  if (size == 1) return pad_edge(tensor, axis, cells);
  const Tensor mirror = tensor.flip({axis});
  const Index end = size - skipped;
  if (cells.before > end || cells.after > end) {
    return pad_periodic(concat({tensor, along(mirror, axis, {skipped, end})}, axis), axis, cells,
                        size);
  }
  return concat({along(mirror, axis, {end - cells.before, end}), tensor,
                 along(mirror, axis, {skipped, skipped + cells.after})},
                axis);
}

Tensor pad_axis(const Tensor& tensor, int axis, Padding cells, PadMode mode) {
  if (tensor.dim(axis) == 0) {
    fail("pad: cannot {}-pad axis {} of {}, which is empty; use the constant mode",
         kModeNames[static_cast<int>(mode)], axis, to_string(tensor.shape()));
  }
  if (mode == PadMode::Edge) return pad_edge(tensor, axis, cells);
  if (mode == PadMode::Wrap) return pad_periodic(tensor, axis, cells, tensor.dim(axis));
  return pad_mirror(tensor, axis, cells, mode == PadMode::Reflect ? 1 : 0);
}

}  // namespace

PadMode parse_pad_mode(std::string_view text) {
  for (std::size_t i = 0; i < kModeNames.size(); ++i) {
    if (kModeNames[i] == text) return static_cast<PadMode>(i);
  }
  fail("pad: there is no mode {}; use one of {}", in_quotes(text),
       joined(kModeNames, ", ", [](std::string_view mode) { return mode; }));
}

Tensor Tensor::pad(const Paddings& pairs, PadMode mode, Scalar value) const {
  const Fuse scope;
  Operand self = Internals::operand("pad", *this);
  View padded = View(shape()).pad(pairs);
  const Shape result = padded.shape();
  if (mode != PadMode::Constant && value.as<bool>()) {
    fail("pad: the {} mode takes no value, but got {}", kModeNames[static_cast<int>(mode)],
         to_string(value));
  }
  if (result == shape()) return astype(dtype_);
  if (mode == PadMode::Constant) {
    Operand fill =
        Internals::operand("pad", scalar_tensor("pad", value, dtype_, device()).expand(result));
    if (size() == 0) return rearranged({std::move(fill)}, {}, result);
    return rearranged({std::move(self), std::move(fill)}, {std::move(padded)}, result);
  }
  Tensor tensor = *this;
  for (int axis = 0; axis < ndim(); ++axis) {
    if (pairs[axis] != Padding{}) tensor = pad_axis(tensor, axis, pairs[axis], mode);
  }
  return tensor;
}

}  // namespace plica
