#include "tensor/lower.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "layout/reach.h"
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
    const NodeId first = memory(operand, views[0].offset(), unit);
    if (views[0].offset() != 0) views[0] = View(views[0].shape(), views[0].strides());
    return through(views, first);
  }

  // From now on, equal nodes are one node, so that the planner sees what is shared.
  void merge_equal_nodes() { merges_ = true; }

  // Only the elements in `wanted` need be right.
  NodeId converted(const Operand& value, DType dtype, Range wanted, int unit) {
    const NodeId values = as_type(elements_of(value, wanted), value.dtype, dtype);
    return in_unit(values, wanted, itemsize(dtype), unit);
  }

  Lowered result;

 private:
  NodeId add(plan::Node node) {
    if (!merges_) return result.expression.add(std::move(node));
    std::string key;
    append_key(key, node);
    const auto [entry, is_new] = known_.try_emplace(std::move(key), plan::kNoNode);
    if (is_new) entry->second = result.expression.add(std::move(node));
    return entry->second;
  }
  const plan::Node& node(NodeId id) const { return result.expression.nodes[id]; }

  NodeId memory(const Operand& operand, Index position, int unit) {
    const Source& source = *operand.source;
    if (source.is_lost) {
      fail(
          "this tensor has no values, because they could not be kept when its fuse scope ended; "
          "make it again");
    }
    const Footprint read = footprint_of(operand);
    int slot = result.expression.slots;
    if (merges_) {
      const auto [space, start] = place_of(source);
      slot = slots_.try_emplace({space, start + position * unit}, slot).first->second;
    }
    if (slot == result.expression.slots) {
      result.slots.push_back(source.memory.shifted(position * unit));
      result.read.push_back(read);
      ++result.expression.slots;
    }
    Range& bytes = result.read[slot].bytes;
    bytes = {std::min(bytes.begin, read.bytes.begin), std::max(bytes.end, read.bytes.end)};
    return add({plan::Memory{slot, source.constant}, 0, unit});
  }

  // The operand in elements of its own type.
  NodeId elements_of(const Operand& value, Range wanted) {
    const int size = itemsize(value.dtype);
    return in_unit(operand(value, common_unit(value)), wanted, size, size);
  }

  NodeId as_type(NodeId id, DType from, DType to) {
    return from == to ? id : add({plan::Converted{from, to, id}, node(id).size, itemsize(to)});
  }

  NodeId part_of(NodeId id, Range part) {
    return through({View({part.size()}, {1}, part.begin)}, id);
  }

  // It may go to scratch memory, so it is no larger than need be.
  NodeId computed(const Pending& work, const Arithmetic& recipe, Range wanted) {
    const Range part = wanted.size() <= work.size / 2 ? wanted : Range{0, work.size};
    plan::Computed op{recipe.operation, recipe.type, {}};
    for (const Operand& each : work.operands) {
      const DType type = work.operands.size() == 3 && op.operands.empty() ? bool_ : recipe.type;
      op.operands.push_back(as_type(part_of(elements_of(each, wanted), part), each.dtype, type));
    }
    const DType type = plan::result_of(recipe.operation, recipe.type);
    const NodeId values = add({std::move(op), part.size(), itemsize(type)});
    return placed(as_type(values, type, work.dtype), part.begin, work.size);
  }

  NodeId reduced(const Pending& work, const Reduction& recipe, Range wanted) {
    const Operand& terms = work.operands[0];
    const Range part{wanted.begin * recipe.length, wanted.end * recipe.length};
    const NodeId source = as_type(part_of(elements_of(terms, part), part), terms.dtype, work.dtype);
    const plan::Reduced op{recipe.operation, work.dtype, source, recipe.length};
    return placed(add({op, wanted.size(), itemsize(work.dtype)}), wanted.begin, work.size);
  }

  // The operand as strides over memory, or else over scratch memory.
  std::pair<NodeId, Track> strided(const Operand& value) {
    const Source& source = *value.source;
    if (!source.pending && !source.constant && !value.parts && value.layout.depth() == 1) {
      return {memory(value, value.layout.offset(), itemsize(value.dtype)),
              {0, value.layout.top().strides()}};
    }
    Operand distinct = value;
    distinct.layout = without_broadcast(value.layout);
    const Index size = distinct.layout.numel();
    const View spread = View(distinct.layout.shape()).expand(value.layout.shape());
    return {add({plan::Stored{elements_of(distinct, {0, size})}, size, itemsize(value.dtype)}),
            {0, spread.strides()}};
  }

  NodeId scanned(const Pending& work, const Scan& recipe) {
    const Shape shape = work.operands[0].layout.shape();
    const auto [source, track] = strided(work.operands[0]);
    Box box{shape, {{0, contiguous_strides(shape)}, track}};
    if (recipe.only_last) box.tracks[0].strides = {shape[2], 0, 1};
    std::swap(box.sizes[1], box.sizes[2]);
    for (Track& each : box.tracks) std::swap(each.strides[1], each.strides[2]);
    return add({plan::Scanned{recipe.operation, work.dtype, source, std::move(box)}, work.size,
                itemsize(work.dtype)});
  }

  NodeId selected(const Pending& work, const Selection& recipe) {
    const Shape shape = work.operands[1].layout.shape();
    auto [source, track] = strided(work.operands[0]);
    const auto [indices, index_track] = strided(work.operands[1]);
    const Index step =
        work.operands[0].layout.shape()[recipe.axis] > 1 ? track.strides[recipe.axis] : 0;
    track.strides[recipe.axis] = 0;
    const Box box{shape, {{0, contiguous_strides(shape)}, track, index_track}};
    return add({plan::Picked{source, indices, box, step}, work.size, itemsize(work.dtype)});
  }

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
    const NodeId part = part_of(id, {wanted.begin * old_parts, wanted.end * old_parts});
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
    const auto in_parts = [&](NodeId id) {
      return in_unit(id, wanted, itemsize(work.dtype), unit);
    };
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
        [&](const Arithmetic& recipe) { return in_parts(computed(work, recipe, wanted)); },
        [&](const Reduction& recipe) { return in_parts(reduced(work, recipe, wanted)); },
        [&](const Scan& recipe) { return in_parts(scanned(work, recipe)); },
        [&](const Selection& recipe) { return in_parts(selected(work, recipe)); },
    };
    return lowered_[{&source, unit}] = std::visit(lower_recipe, work.recipe);
  }

  Demand demand_;
  std::map<std::pair<const Source*, int>, NodeId> lowered_;
  bool merges_ = false;
  std::map<std::string, NodeId> known_;
  std::map<std::pair<const void*, Index>, int> slots_;
};

}  // namespace

int common_unit(const Operand& operand) {
  const Pending* pending = operand.source->pending.get();
  return pending != nullptr ? std::min(operand.unit(), pending->unit) : operand.unit();
}

Place place_of(const Source& source) {
  const Buffer& memory = source.memory;
  if (memory.file != nullptr) return {memory.file, memory.offset};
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
  lowering.result.read[0] = {};
  if (value.source->pending) lowering.merge_equal_nodes();
  expression.value =
      converts ? lowering.converted(value, destination.dtype, {0, value.layout.numel()}, unit)
               : lowering.operand(value, unit);
  return std::move(lowering.result);
}

}  // namespace plica
