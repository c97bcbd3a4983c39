#include "tensor/lower.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "base/checked.h"
#include "base/overloaded.h"
#include "layout/units.h"
#include "tensor/demand.h"

namespace plica {
namespace {

using plan::NodeId;

// Those of a plain copy. More would be beyond the sizes that the C library allocates quickly.
constexpr std::size_t kUsualNodes = 4;

// Moves do not care about types, so everything between two conversions is planned in one unit: the
// smallest element that a bitcast there makes.
class Lowering {
 public:
  explicit Lowering(Demand demand) : demand_(std::move(demand)) {
    result.expression.nodes.reserve(kUsualNodes);
    result.slots.reserve(kUsualNodes);
    result.read.reserve(kUsualNodes);
  }

  NodeId operand(const Operand& operand, int unit) {
    const bool is_plain = !operand.parts && unit == itemsize(operand.dtype);
    std::vector<View> views = is_plain ? operand.layout.views() : operand.in_units(unit).views();
    if (operand.source->pending) return through(views, pending(*operand.source, unit));

    // The offset goes into the slot, so that a plan serves every slice of one shape.
    result.slots.push_back(operand.source->memory.shifted(views[0].offset() * unit));
    if (views[0].offset() != 0) views[0] = View(views[0].shape(), views[0].strides());
    result.read.push_back(footprint_of(operand));
    return through(
        views, add({plan::Memory{result.expression.slots++, operand.source->constant}, 0, unit}));
  }

  // Only the elements in `wanted` need be right.
  NodeId converted(const Operand& value, DType dtype, Range wanted, int unit) {
    const int from = itemsize(value.dtype);
    const NodeId source = in_unit(operand(value, common_unit(value)), wanted, from, from);
    const plan::Converted op{value.dtype, dtype, source};
    return in_unit(add({op, value.layout.numel(), itemsize(dtype)}), wanted, itemsize(dtype), unit);
  }

  Lowered result;

 private:
  NodeId add(plan::Node node) { return result.expression.add(std::move(node)); }
  const plan::Node& node(NodeId id) const { return result.expression.nodes[id]; }

  // A node of `size` elements that holds `part` from `begin` on. Nobody wants the others, but a
  // pass through scratch memory may compute them, so they repeat the part's first.
  NodeId placed(NodeId part, Index begin, Index size) {
    if (node(part).size == size) return part;
    const NodeId rest = through({View({size}, {0})}, part);
    const Index count = node(part).size;
    return through({View({count}).pad({{begin, size - begin - count}})}, part, rest);
  }

  // Node `id` as elements of `unit` bytes. `wanted` counts elements of `bytes`.
  NodeId in_unit(NodeId id, Range wanted, int bytes, int unit) {
    if (node(id).itemsize == unit) return id;
    const Index old_parts = bytes / node(id).itemsize;
    const Index new_parts = bytes / unit;
    const Index size = checked_mul("bitcast", node(id).size / old_parts, new_parts);
    const NodeId part =
        through({View({wanted.size() * old_parts}, {1}, wanted.begin * old_parts)}, id);
    return placed(add({plan::Stored{part}, wanted.size() * new_parts, unit}),
                  wanted.begin * new_parts, size);
  }

  NodeId joined(const Pending& work, const std::vector<Index>& ends, Range wanted, int unit) {
    const Index parts = itemsize(work.dtype) / unit;
    const Index size = checked_mul("bitcast", work.size, parts);
    const Range pieces = pieces_within(work, wanted);
    const Index skipped = pieces.begin == 0 ? 0 : ends[pieces.begin - 1];
    plan::Joined op;
    for (Index i = pieces.begin; i < pieces.end; ++i) {
      op.ends.push_back((ends[i] - skipped) * parts);
      op.pieces.push_back(operand(work.operands[i], unit));
    }
    const Index count = op.ends.back() * (work.size / ends.back());
    return placed(add({std::move(op), count, unit}), skipped * parts, size);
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
    const auto demanded = demand_.find(&source);
    const Range wanted = demanded != demand_.end() ? demanded->second : Range{0, 1};
    const Overloaded lower_recipe{
        [&](const Rearrangement& recipe) {
          const NodeId fill =
              work.operands.size() > 1 ? operand(work.operands[1], unit) : plan::kNoNode;
          std::vector<View> views;
          views.reserve(recipe.views.size());
          for (const View& view : recipe.views) views.push_back(narrow(Layout(view), parts).top());
          return through(views, operand(work.operands[0], unit), fill);
        },
        [&](const Concatenation& recipe) { return joined(work, recipe.ends, wanted, unit); },
        [&](const Conversion&) { return converted(work.operands[0], work.dtype, wanted, unit); },
    };
    return lowered_[{&source, unit}] = std::visit(lower_recipe, work.recipe);
  }

  Demand demand_;
  std::map<std::pair<const Source*, int>, NodeId> lowered_;
};

}  // namespace

int common_unit(const Operand& operand) {
  const Pending* pending = operand.source->pending.get();
  return pending != nullptr ? std::min(operand.unit(), pending->unit) : operand.unit();
}

Place place_of(const Source& source) {
  const Buffer& memory = source.memory;
  if (!source.backend.facts().has_addresses) return {memory.base, memory.offset};
  return {nullptr, reinterpret_cast<std::intptr_t>(memory.base) + memory.offset};
}

Footprint footprint_of(const Operand& operand) {
  if (operand.source->pending) return {operand.source.get(), {}};
  const auto [positions, size] = operand.extent();
  const auto [space, start] = place_of(*operand.source);
  return {space, {start + positions.begin * size, start + positions.end * size}};
}

Lowered lower(const Operand& destination, const Operand& value) {
  const bool converts = destination.dtype != value.dtype;
  const int unit = converts ? destination.unit() : std::min(destination.unit(), common_unit(value));
  Lowering lowering(demand_of(value));
  plan::Expression& expression = lowering.result.expression;
  expression.destination = lowering.operand(destination, unit);
  lowering.result.read.clear();
  expression.value =
      converts ? lowering.converted(value, destination.dtype, {0, value.layout.numel()}, unit)
               : lowering.operand(value, unit);
  return std::move(lowering.result);
}

}  // namespace plica
