#include "tensor/lower.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "base/checked.h"
#include "base/overloaded.h"
#include "layout/reach.h"
#include "layout/units.h"

namespace plica {
namespace {

using plan::NodeId;

// Moves do not care about types, so everything between two conversions is planned in one unit: the
// smallest element that a bitcast there makes.
class Lowering {
 public:
  NodeId operand(const Operand& operand, int unit) {
    const Layout layout = operand.in_units(unit);
    if (operand.source->pending) return through(layout.views(), pending(*operand.source, unit));

    // The offset goes into the slot, so that a plan serves every slice of one shape.
    std::vector<View> views = layout.views();
    result.slots.push_back(operand.source->memory.shifted(views[0].offset() * unit));
    views[0] = View(views[0].shape(), views[0].strides());
    result.read.push_back(footprint_of(operand));
    return through(views, add({plan::Memory{result.expression.slots++}, 0, unit}));
  }

  NodeId converted(const Operand& value, DType dtype, int unit) {
    const NodeId source = in_unit(operand(value, common_unit(value)), itemsize(value.dtype));
    const plan::Converted op{value.dtype, dtype, source};
    return in_unit(add({op, value.layout.numel(), itemsize(dtype)}), unit);
  }

  Lowered result;

 private:
  NodeId add(plan::Node node) { return result.expression.add(std::move(node)); }
  const plan::Node& node(NodeId id) const { return result.expression.nodes[id]; }

  NodeId in_unit(NodeId id, int unit) {
    if (node(id).itemsize == unit) return id;
    const Index bytes = checked_mul("bitcast", node(id).size, node(id).itemsize);
    return add({plan::Stored{id}, bytes / unit, unit});
  }

  NodeId through(const std::vector<View>& views, NodeId id, NodeId fill = plan::kNoNode) {
    for (const View& view : views) {
      if (view.numel() == node(id).size && view.is_contiguous()) continue;
      id = add({plan::Viewed{Runs(view), id, fill}, view.numel(), node(id).itemsize});
    }
    return id;
  }

  // A source that several operands read is lowered once.
  NodeId pending(const Source& source, int unit) {
    if (const auto found = lowered_.find({&source, unit}); found != lowered_.end()) {
      return found->second;
    }
    const Pending& work = *source.pending;
    const Index parts = itemsize(work.dtype) / unit;
    const Overloaded lower_recipe{
        [&](const Rearrangement& recipe) {
          const NodeId fill =
              work.operands.size() > 1 ? operand(work.operands[1], unit) : plan::kNoNode;
          std::vector<View> views;
          views.reserve(recipe.views.size());
          for (const View& view : recipe.views) views.push_back(narrow(Layout(view), parts).top());
          return through(views, operand(work.operands[0], unit), fill);
        },
        [&](const Concatenation& recipe) {
          const Index size = checked_mul("bitcast", work.size, parts);
          plan::Joined op;
          for (const Index end : recipe.ends) op.ends.push_back(end * parts);
          for (const Operand& piece : work.operands) op.pieces.push_back(operand(piece, unit));
          return add({std::move(op), size, unit});
        },
        [&](const Conversion&) { return converted(work.operands[0], work.dtype, unit); },
    };
    return lowered_[{&source, unit}] = std::visit(lower_recipe, work.recipe);
  }

  std::map<std::pair<const Source*, int>, NodeId> lowered_;
};

}  // namespace

int common_unit(const Operand& operand) {
  const Pending* pending = operand.source->pending.get();
  return pending != nullptr ? std::min(operand.unit(), pending->unit) : operand.unit();
}

Footprint footprint_of(const Operand& operand) {
  if (operand.source->pending) return {operand.source.get(), {}};
  const Range positions = reach((operand.parts ? operand.parts->layout : operand.layout).bottom());
  const Index size = operand.parts ? operand.parts->itemsize : itemsize(operand.dtype);
  const auto base = reinterpret_cast<std::intptr_t>(operand.source->memory.host());
  return {nullptr, {base + positions.begin * size, base + positions.end * size}};
}

Lowered lower(const Operand& destination, const Operand& value) {
  const bool converts = destination.dtype != value.dtype;
  const int unit = converts ? destination.unit() : std::min(destination.unit(), common_unit(value));
  Lowering lowering;
  plan::Expression& expression = lowering.result.expression;
  expression.destination = lowering.operand(destination, unit);
  lowering.result.read.clear();
  expression.value =
      converts ? lowering.converted(value, destination.dtype, unit) : lowering.operand(value, unit);
  return std::move(lowering.result);
}

}  // namespace plica
