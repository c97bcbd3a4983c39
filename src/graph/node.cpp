#include "graph/node.h"

#include <algorithm>

#include "base/checked.h"
#include "layout/reach.h"

namespace plica {
namespace {

// The elements of size `to` that hold the given elements of size `from`.
Range rescaled(Range range, Index from, Index to) {
  if (from == to) return range;
  if (from < to) return {range.begin / (to / from), ceil_div(range.end, to / from)};
  return {range.begin * (from / to), checked_mul("bitcast", range.end, from / to)};
}

}  // namespace

void Node::look_below() {
  below = {.most_work = cost() * static_cast<double>(size)};
  for (const Operand& operand : operands) {
    const Source& source = *operand.source;
    if (source.constant) continue;
    const Below other = source.pending ? source.pending->below : Below{0,
                                                                       operand.element_bytes(),
                                                                       0,
                                                                       source.is_exposed(),
                                                                       source.is_file,
                                                                       source.is_state};
    below.depth = std::max(below.depth, other.depth);
    below.largest_read = std::max(below.largest_read, other.largest_read);
    below.most_work = std::max(below.most_work, other.most_work);
    below.has_exposed |= other.has_exposed;
    below.has_file |= other.has_file;
    below.has_state |= other.has_state;
  }
  ++below.depth;
}

int common_unit(const Operand& operand) {
  const Node* const node = operand.source->pending.get();
  return node != nullptr ? std::min(operand.unit(), node->unit) : operand.unit();
}

Range demand_through(const Operand& operand, Range elements) {
  const int size = itemsize(operand.source->pending->dtype);
  if (operand.is_strided())
    return rescaled(reach(operand.layout.top(), elements), itemsize(operand.dtype), size);
  const int unit = operand.unit();
  const Range units = rescaled(elements, itemsize(operand.dtype), unit);
  return rescaled(reach(operand.in_units(unit).views(), units), unit, size);
}

}  // namespace plica
