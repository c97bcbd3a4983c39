// Follows each element of a result back to its source.
#include <plica/drawing.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "base/shapes.h"
#include "tensor/source.h"
#include "tensor/sources.h"
#include "tensor/svg.h"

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
    const Pending* const work = operand.source->pending.get();
    if (work == nullptr || operand.parts || itemsize(work->dtype) != itemsize(operand.dtype))
      return cell_of(operand, *position);
    if (const auto* const moves = std::get_if<Rearrangement>(&work->recipe)) {
      std::optional<Index> at = position;
      for (std::size_t i = moves->views.size(); i > 0 && at; --i) {
        at = Layout(moves->views[i - 1]).position(unflatten(*at, moves->views[i - 1].shape()));
      }
      return at ? follow(work->operands[0], *at) : std::nullopt;
    }
    if (const auto* const join = std::get_if<Concatenation>(&work->recipe)) {
      const auto [row, column] = std::div(*position, join->ends.back());
      const auto end = std::ranges::upper_bound(join->ends, column);
      const Index begin = end == join->ends.begin() ? 0 : end[-1];
      return follow(work->operands[end - join->ends.begin()],
                    row * (*end - begin) + column - begin);
    }
    const Operand* const main = main_operand(*work);
    return main != nullptr ? follow(*main, *position) : cell_of(operand, *position);
  }

  Drawing drawing;

 private:
  // Of element-wise work, the operand with the most distinct elements, unless another has as many.
  static const Operand* main_operand(const Pending& work) {
    if (std::holds_alternative<Conversion>(work.recipe)) return work.operands.data();
    if (!std::holds_alternative<Arithmetic>(work.recipe)) return nullptr;
    const auto count = [](const Operand& each) {
      return each.source->constant ? 0 : each.element_bytes() / itemsize(each.dtype);
    };
    const Operand& main = *std::ranges::max_element(work.operands, {}, count);
    const auto rivals = [&](const Operand& each) {
      return count(each) == count(main) &&
             (each.source != main.source || each.layout != main.layout);
    };
    return std::ranges::any_of(work.operands, rivals) ? nullptr : &main;
  }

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
    const SourcesLock lock;
    for (Index i = 0; i < tensor.size(); ++i)
      tracer.drawing.cells.push_back(tracer.follow(operand, i));
  }
  return svg_of(tracer.drawing);
}

}  // namespace plica
