#include "graph/lowering.h"

#include <algorithm>
#include <array>

#include "base/checked.h"
#include "layout/reach.h"

namespace plica {

using plan::NodeId;

plan::Expression lower(const Subgraph& subgraph, const Results& results) {
  Lowering lowering(subgraph);
  lowering.expression_.slots = static_cast<int>(subgraph.slots.size());
  if (results.value != nullptr) lowering.add_result(*results.destination, *results.value);
  for (const std::shared_ptr<Source>& source : results.kept) lowering.add_kept(*source);
  return std::move(lowering.expression_);
}

void Lowering::add_result(const Operand& destination, const Operand& value) {
  const bool converts = destination.dtype != value.dtype;
  const int unit = converts ? destination.unit() : std::min(destination.unit(), common_unit(value));
  const NodeId place =
      memory(0, false, destination.origin(), destination.in_units(unit).views(), unit);
  const Range all{0, value.layout.numel()};
  const NodeId id = converts
                        ? in_unit(as_type(elements_of(value, all), value.dtype, destination.dtype),
                                  all, itemsize(destination.dtype), unit)
                        : operand(value, unit);
  expression_.roots.push_back({id, place});
}

// Each root needs a node of its own, also where two results are equal.
void Lowering::add_kept(const Source& source) {
  NodeId id = pending(source, source.pending->unit);
  const plan::Node& node = expression_.nodes[id];
  if (std::ranges::count(expression_.roots, id, &plan::Root::value) > 0) {
    const bool is_first_kept = std::ranges::any_of(expression_.roots, [&](const plan::Root& root) {
      return root.value == id && root.is_kept;
    });
    const NodeId same =
        expression_.add({plan::Viewed{Runs(View({node.size})), id}, node.size, node.itemsize});
    (is_first_kept ? id : expression_.roots[0].value) = same;
  }
  expression_.roots.push_back({id, plan::kNoNode, true});
}

NodeId Lowering::add(plan::Node node) {
  plan::Key key;
  append_key(key, node);
  const auto [entry, is_new] = known_.try_emplace(std::move(key), plan::kNoNode);
  if (is_new) entry->second = expression_.add(std::move(node));
  return entry->second;
}

NodeId Lowering::operand(const Operand& operand, int unit) {
  return this->operand(operand, operand.layout, unit);
}

NodeId Lowering::operand(const Operand& operand, const Layout& layout, int unit) {
  const bool is_plain = !operand.parts && unit == itemsize(operand.dtype);
  std::vector<View> views =
      is_plain ? layout.views()
               : Operand{nullptr, layout, operand.dtype, operand.parts}.in_units(unit).views();
  const Source& source = *operand.source;
  if (source.pending) return through(views, pending(source, unit));
  return memory(subgraph_.slot_of(operand), source.constant, operand.origin(), std::move(views),
                unit);
}

// The origin is in the slot, so that a plan serves every slice of one shape.
NodeId Lowering::memory(int slot, bool constant, Index origin, std::vector<View> views, int unit) {
  if (origin != 0)
    views[0] = View(views[0].shape(), views[0].strides(), views[0].offset() - origin / unit);
  return through(views, add({plan::Memory{slot, constant}, 0, unit}));
}

// A source that several operands read is lowered once.
NodeId Lowering::pending(const Source& source, int unit) {
  if (const auto found = lowered_.find({&source, unit}); found != lowered_.end())
    return found->second;
  const Node& node = *source.pending;
  const Range wanted = subgraph_.lowered_for(source);
  const NodeId id = in_unit(node.lower(*this, wanted, unit), wanted, itemsize(node.dtype), unit);
  return lowered_[{&source, unit}] = id;
}

NodeId Lowering::elements_of(const Operand& operand, Range wanted) {
  const int size = itemsize(operand.dtype);
  return in_unit(this->operand(operand, common_unit(operand)), wanted, size, size);
}

std::pair<NodeId, AffineMap> Lowering::strided(const Operand& operand) {
  const Source& source = *operand.source;
  const int size = itemsize(operand.dtype);
  const View& top = operand.layout.top();
  if (!source.pending && !source.constant && operand.is_strided()) {
    return {add({plan::Memory{subgraph_.slot_of(operand)}, 0, size}),
            AffineMap{0, top.strides()}.times(size)};
  }
  auto [values, map] = distinct(operand, operand.dtype);
  return {add({plan::Stored{values}, size_of(values), size}), std::move(map)};
}

std::pair<NodeId, AffineMap> Lowering::distinct(const Operand& operand, DType type) {
  const int size = itemsize(operand.dtype);
  const Layout once = without_broadcast(operand.layout);
  const NodeId values =
      in_unit(this->operand(operand, once, common_unit(operand)), {0, once.numel()}, size, size);
  const AffineMap spread{0, View(once.shape()).expand(operand.layout.shape()).strides()};
  return {as_type(values, operand.dtype, type), spread.times(itemsize(type))};
}

NodeId Lowering::as_type(NodeId id, DType from, DType to) {
  return from == to ? id : add({plan::Converted{from, to, id}, size_of(id), itemsize(to)});
}

NodeId Lowering::part_of(NodeId id, Range part) {
  if (part.size() == size_of(id)) return id;
  return through(std::array{View({part.size()}, {1}, part.begin)}, id);
}

NodeId Lowering::through(std::span<const View> views, NodeId id, NodeId fill) {
  for (const View& view : views) {
    if (view.numel() == size_of(id) && view.is_contiguous()) continue;
    id = add({plan::Viewed{Runs(view), id, fill}, view.numel(), expression_.nodes[id].itemsize});
  }
  return id;
}

// Nobody wants the other elements, but a pass through scratch memory may compute them, so they
// repeat the part's first.
NodeId Lowering::placed(NodeId part, Index begin, Index size) {
  const Index count = size_of(part);
  if (count == size) return part;
  const NodeId rest = through(std::array{View({size}, {0})}, part);
  return through(std::array{View({count}).pad({{begin, size - begin - count}})}, part, rest);
}

NodeId Lowering::in_unit(NodeId id, Range wanted, int bytes, int unit) {
  const int old_unit = expression_.nodes[id].itemsize;
  if (old_unit == unit) return id;
  const Index old_parts = bytes / old_unit;
  const Index new_parts = bytes / unit;
  const Index size = checked_mul("bitcast", size_of(id) / old_parts, new_parts);
  const NodeId part = part_of(id, {wanted.begin * old_parts, wanted.end * old_parts});
  return placed(add({plan::Stored{part}, wanted.size() * new_parts, unit}),
                wanted.begin * new_parts, size);
}

Range rows_around(Range wanted, Index size, Index rows) {
  const Index row = size / rows;
  return {wanted.begin / row * row, round_up(wanted.end, row)};
}

void keep_rows(Box& box, Range part, Index size) {
  if (part.size() == size) return;
  const Index row = size / box.sizes[0];
  box = box.cut(0, part.begin / row);
  box.sizes[0] = part.size() / row;
  box.maps[plan::kDestination].offset = 0;
}

}  // namespace plica
