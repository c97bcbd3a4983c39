// Follows each element of a result back to its source.
#include <plica/drawing.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "base/shapes.h"
#include "display/svg.h"
#include "graph/lock.h"
#include "graph/node.h"

namespace plica {
namespace {

using Cell = std::optional<Drawing::Cell>;

Drawing blank(const Shape& shape) {
  if (product(shape) > kMostDrawn) {
    fail("to_svg: {} has more than the {} cells that are drawn; try smaller sizes",
         to_string(shape), kMostDrawn);
  }
  return {shape, {}, {}};
}

// Memory has no shape, but the second smallest stride tells of its rows.
Index row_length(const View& view) {
  std::vector<Index> strides;
  for (int axis = 0; axis < view.ndim(); ++axis) {
    if (const Index stride = std::abs(view.strides()[axis]); stride > 0 && view.dim(axis) > 1)
      strides.push_back(stride);
  }
  std::ranges::sort(strides);
  return strides.size() > 1 && strides[1] > 1 ? strides[1] : 0;
}

class Tracer {
 public:
  explicit Tracer(const Shape& shape) : drawing(blank(shape)) {}

  Cell follow(const Operand& operand, Index element) {
    const std::optional<Index> position =
        operand.layout.position(unflatten(element, operand.layout.shape()));
    if (!position || operand.source->constant) return std::nullopt;
    const Node* const node = operand.source->pending.get();
    const bool is_followed =
        node != nullptr && !operand.parts && itemsize(node->dtype) == itemsize(operand.dtype);
    const std::optional<Node::Origin> origin =
        is_followed ? node->origin_of(*position) : std::nullopt;
    return origin ? follow(node->operands[origin->operand], origin->element)
                  : cell_of(operand, *position);
  }

  Drawing drawing;

 private:
  Cell cell_of(const Operand& operand, Index position) {
    const std::size_t source = std::ranges::find(sources_, operand.source.get()) - sources_.begin();
    if (source == sources_.size()) {
      sources_.push_back(operand.source.get());
      drawing.sources.push_back({0, operand.source->pending != nullptr});
    }
    Index& row = drawing.sources[source].row_length;
    if (row == 0) row = row_length(operand.layout.bottom());
    return Drawing::Cell{source, position};
  }

  std::vector<const Source*> sources_;
};

}  // namespace

std::string to_svg(const Layout& layout) {
  Drawing drawing = blank(layout.shape());
  for (Index i = 0; i < layout.numel(); ++i) {
    const std::optional<Index> position = layout.position(unflatten(i, drawing.shape));
    drawing.cells.push_back(position ? Cell({0, *position}) : std::nullopt);
    if (position) drawing.sources = {{row_length(layout.bottom())}};
  }
  return svg_of(drawing);
}

std::string to_svg(const Tensor& tensor) {
  const Operand operand = Internals::operand("to_svg", tensor);
  Tracer tracer(tensor.shape());
  {
    const GraphLock lock;
    for (Index i = 0; i < tensor.size(); ++i)
      tracer.drawing.cells.push_back(tracer.follow(operand, i));
  }
  return svg_of(tracer.drawing);
}

}  // namespace plica
