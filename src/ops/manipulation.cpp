#include <plica/builders.h>
#include <plica/manipulation.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/text.h"
#include "ops/elementwise.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

Tensor triangle(const char* operation, bool is_upper, const Tensor& x, Index k) {
  if (x.ndim() < 2) fail("{}: shape {} has fewer than 2 axes", operation, to_string(x.shape()));
  if (x.size() == 0) return x.copy();
  const Index rows = x.dim(-2);
  const Index columns = x.dim(-1);
  // Each diagonal has one bool, from that of the bottom left corner on.
  const Index count = checked_add(operation, rows - 1, columns);
  const Index edge =
      std::clamp<Index>(std::clamp(k, -rows, columns) + rows - (is_upper ? 1 : 0), 0, count);
  Operand diagonals = allocate(operation, Backend::of({}), {count}, bool_);
  std::byte* const first = diagonals.source->memory.host();
  std::fill(std::fill_n(first, edge, std::byte{!is_upper}), first + count, std::byte{is_upper});
  const Tensor kept = Internals::viewed(
      operation, Internals::tensor(std::move(diagonals)).to(x.device()),
      [&] { return Layout({rows, columns}, {-1, 1}, rows - 1); }, true);
  return where(kept, x, false);
}

}  // namespace

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape common;
  for (const Shape& shape : shapes) {
    checked_numel("broadcast", shape);
    common = broadcast_shapes("broadcast", common, shape);
  }
  return common;
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape common;
  for (const Tensor& tensor : tensors)
    common = broadcast_shapes("broadcast", common, tensor.shape());
  std::vector<Tensor> views = tensors;
  for (Tensor& view : views) view = view.expand(common);
  return views;
}

std::vector<Tensor> split(const Tensor& x, Index sections, Index axis) {
  const Index size = x.dim(checked_axis("split", axis, x.ndim()));
  if (sections < 1 || size % sections != 0)
    fail(
        "split: axis {} has size {}, which does not make {} equal pieces; give the places to cut "
        "at",
        axis, size, sections);
  Indices places;
  for (Index i = 1; i < sections; ++i) places.push_back(size / sections * i);
  return split_at(x, places, axis);
}

std::vector<Tensor> split_at(const Tensor& x, const Indices& places, Index axis) {
  std::vector<Subscript> subscripts(checked_axis("split", axis, x.ndim()) + 1, Slice{});
  std::vector<Tensor> pieces;
  pieces.reserve(places.size() + 1);
  for (std::size_t i = 0; i <= places.size(); ++i) {
    subscripts.back() =
        Slice{i > 0 ? places[i - 1] : 0, i < places.size() ? places[i] : x.dim(axis)};
    pieces.push_back(x.index(subscripts));
  }
  return pieces;
}

std::vector<Tensor> unstack(const Tensor& x, Index axis) {
  const Tensor rows = x.moveaxis({checked_axis("unstack", axis, x.ndim())}, {0});
  std::vector<Tensor> views;
  views.reserve(rows.dim(0));
  for (Index i = 0; i < rows.dim(0); ++i) views.push_back(rows[i]);
  return views;
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing) {
  if (indexing != "xy" && indexing != "ij")
    fail("meshgrid: the indexing is {}; use \"xy\" or \"ij\"", in_quotes(indexing));
  std::vector<Tensor> lines;
  lines.reserve(vectors.size());
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Shape shape(vectors.size(), 1);
    shape[indexing == "xy" && vectors.size() > 1 && i < 2 ? 1 - i : i] = vectors[i].size();
    lines.push_back(vectors[i].reshape(shape));
  }
  lines = broadcast_arrays(lines);
  for (Tensor& line : lines) line = line.astype(line.dtype());
  return lines;
}

Tensor tril(const Tensor& x, Index k) { return triangle("tril", false, x, k); }
Tensor triu(const Tensor& x, Index k) { return triangle("triu", true, x, k); }

Tensor repeat(const Tensor& x, Index repeats, std::optional<Index> axis) {
  if (!axis) return repeat(x.reshape({x.size()}), repeats, 0);
  const int line = checked_axis("repeat", *axis, x.ndim());
  if (repeats < 0) fail("repeat: the count is {}; use 0 or more", repeats);
  Shape shape = x.shape();
  const Index outer = product(shape, 0, line + 1);
  const Index inner = product(shape, line + 1);
  shape[line] = checked_mul("repeat", shape[line], repeats);
  return x.reshape({outer, 1, inner})
      .expand({outer, repeats, inner})
      .astype(x.dtype())
      .reshape(shape);
}

Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<Index> axis) {
  if (!is_integer(repeats.dtype())) {
    fail<TypeError>("repeat: the counts are {}; they must be integers", name(repeats.dtype()));
  }
  if (repeats.size() == 1) return repeat(x, repeats.item<Index>(), axis);
  const Index size = axis ? x.dim(checked_axis("repeat", *axis, x.ndim())) : x.size();
  if (repeats.shape() != Shape{size}) {
    fail("repeat: there are {} elements, but the counts have shape {}; give one, or one for each",
         size, to_string(repeats.shape()));
  }
  const std::vector<Index> counts = repeats.to_vector<Index>();
  Index total = 0;
  for (const Index count : counts) {
    if (count < 0) fail("repeat: a count is {}; use 0 or more", count);
    total = checked_add("repeat", total, count);
  }
  const Tensor indices = empty({total}, int64);
  const SharedMemory memory = indices.share(true);
  auto* next = static_cast<Index*>(memory.data);
  for (Index i = 0; i < size; ++i) next = std::fill_n(next, counts[i], i);
  return take(x, indices.to(x.device()), axis);
}

}  // namespace plica
