#include "graph/subgraph.h"

#include <algorithm>

#include "base/fail.h"

namespace plica {
namespace {

constexpr std::size_t kSearchedSlots = 64;
// More would be beyond the sizes that the C library allocates quickly.
constexpr std::size_t kUsualCount = 16;

Place place_of(const Operand& operand) {
  const auto [space, start] = place_of(*operand.source);
  return {space, start + operand.origin()};
}

Range hull(Range a, Range b) {
  if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

void add_view(plan::Key& key, const View& view, Index skipped) {
  key.add(view.ndim(), view.offset() - skipped);
  for (const View::Axis& axis : view.axes()) key.add(axis.size, axis.stride);
}

// An operand's views have no masks.
void add_views(plan::Key& key, const Layout& layout, Index skipped) {
  key.add(layout.depth());
  if (layout.depth() == 1) return add_view(key, layout.top(), skipped);
  for (const View& view : layout.views()) add_view(key, view, std::exchange(skipped, 0));
}

}  // namespace

Subgraph::Subgraph(Graph& graph, const Results& results, plan::Key& key)
    : key_(key), walk_(graph.begin_walk()) {
  slots.reserve(kUsualCount);
  slots.resize(results.count());
  read.resize(results.count());
  places_.resize(results.count(), {this, 0});
  key.clear();
  key.add(results.count(), results.kept.size());
  if (results.value != nullptr) {
    const Operand& destination = *results.destination;
    slots[0] = destination.source->memory.shifted(destination.origin());
    add_layout(destination, destination.origin());
    want(*results.value, {0, results.value->layout.numel()});
  }
  for (const std::shared_ptr<Source>& source : results.kept) {
    want(*source, {0, source->pending->size});
    key.add(source->index);
  }
  // A node is visited once, after all that read it, because those are newer.
  while (!waiting_.empty()) {
    std::ranges::pop_heap(waiting_);
    const Index index = waiting_.back().entry;
    waiting_.pop_back();
    visit(index);
  }
}

void Subgraph::visit(Index index) {
  const Source& source = *entries_[index].source;
  const Node& node = *source.pending;
  const Range wanted = entries_[index].wanted;
  key_.add_class(typeid(node));
  key_.add(index, node.dtype, node.size, node.unit, node.operands.size());
  const Range needed = node.operands_for(lowered_for(source));
  key_.add(needed.begin, needed.end);
  node.append_key(key_, lowered_for(source));
  for (Index i = needed.begin; i < needed.end; ++i) {
    const Operand& operand = node.operands[i];
    const bool matters = operand.source->pending && wanted.size() > 0;
    want(operand, matters ? node.demand_on(i, wanted) : Range());
    if (!operand.source->pending) continue;
    Entry& entry = entries_[operand.source->index];
    ++entry.readers;
    entry.is_stored |= node.stores_operands();
  }
}

Subgraph::Entry& Subgraph::want(Source& source, Range elements) {
  if (std::exchange(source.walk, walk_) != walk_) {
    source.index = std::ssize(entries_);
    entries_.push_back({&source, {}});
    waiting_.push_back({source.sequence, source.index});
    std::ranges::push_heap(waiting_);
  }
  Entry& entry = entries_[source.index];
  entry.wanted = hull(entry.wanted, elements);
  return entry;
}

void Subgraph::want(const Operand& operand, Range elements) {
  Source& source = *operand.source;
  if (source.pending) {
    want(source, demand_through(operand, elements));
    key_.add(-1 - source.index);
    return add_layout(operand, 0);
  }
  if (source.is_lost) {
    fail(
        "this tensor has no values, because they could not be kept when its fuse scope ended; "
        "make it again");
  }
  const Place place = place_of(operand);
  int slot = find_slot(place);
  if (slot < 0) {
    slot = static_cast<int>(slots.size());
    slots.push_back(source.memory.shifted(operand.origin()));
    read.push_back({});
    places_.push_back(place);
    if (places_.size() > kSearchedSlots) later_slots_.emplace(place, slot);
    if (source.constant) constants.push_back(operand.source);
  }
  if (!source.constant)
    read[slot] = {place.space, hull(read[slot].bytes, footprint_of(operand).bytes)};
  key_.add(2 * slot + (source.constant ? 1 : 0));
  add_layout(operand, operand.origin());
}

void Subgraph::add_layout(const Operand& operand, Index origin) {
  key_.add(operand.dtype, operand.parts ? operand.parts->itemsize : 0);
  if (operand.parts) add_views(key_, operand.parts->layout, origin / operand.parts->itemsize);
  add_views(key_, operand.layout,
            operand.parts || origin == 0 ? 0 : operand.layout.bottom().offset());
}

int Subgraph::find_slot(Place place) const {
  const std::span searched = std::span(places_).first(std::min(places_.size(), kSearchedSlots));
  if (const auto found = std::ranges::find(searched, place); found != searched.end())
    return static_cast<int>(found - searched.begin());
  const auto found = later_slots_.find(place);
  return found != later_slots_.end() ? found->second : -1;
}

int Subgraph::slot_of(const Operand& operand) const { return find_slot(place_of(operand)); }

Range Subgraph::lowered_for(const Source& source) const {
  const Range wanted = entry_of(source).wanted;
  return wanted.size() > 0 ? wanted : Range{0, 1};
}

}  // namespace plica
