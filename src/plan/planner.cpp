// Decides the passes: one where boxes suffice, else more through scratch memory, else a gather.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/checked.h"
#include "base/shapes.h"
#include "plan/follow.h"
#include "plan/plan.h"
#include "plan/regions.h"
#include "plan/trace.h"
#include "plan/traffic.h"

namespace plica::plan {
namespace {

// Scratch memory may be this many times the result. A larger node is mostly not asked for.
constexpr Index kScratchRatio = 4;
// A gather whose runs are contiguous and this long copies faster than two passes do.
constexpr Index kLongRunBytes = 1024;
constexpr Index kSampledRuns = 16;
// Boxes give way to two passes from this size on, if they move twice as much as those would.
constexpr Index kUncachedBytes = Index{1} << 20;
constexpr double kWastefulTraffic = 8;

// All of a destination view, visited in the order of its memory.
Box whole_box(const Runs& destination) {
  Box box{{}, {{destination.first, {}}}};
  for (std::size_t i = destination.axes.size(); i-- > 0;) {
    box.sizes.push_back(destination.axes[i].size);
    box.tracks[kWritten].strides.push_back(destination.axes[i].stride);
  }
  box.tracks.push_back({0, contiguous_strides(box.sizes)});
  box.order_by(kWritten);
  box.tracks.push_back({0, contiguous_strides(box.sizes)});
  box.fuse();
  return box;
}

Track in_bytes(Track track, int itemsize) {
  track.offset *= itemsize;
  for (Index& stride : track.strides) stride *= itemsize;
  return track;
}

bool has_long_runs(const Expression& expression, const Gather& gather, int itemsize) {
  const Box& box = gather.box;
  const Index stride = box.volume() / kSampledRuns + 1;
  Index bytes = 0;
  for (Index sample = 0; sample < box.volume(); sample += stride) {
    const Indices index = unflatten(sample, box.sizes);
    const Index count = box.sizes.back() - index.back();
    Conversions conversions;
    const Line to = follow(expression, gather.written_from(index, count), conversions);
    const Line from = follow(expression, gather.read_from(index, to.count), conversions);
    if (to.step == 1 && from.step == 1) bytes += std::min(from.count * itemsize, 2 * kLongRunBytes);
  }
  return bytes >= kSampledRuns * kLongRunBytes;
}

// Two passes move each byte four times. Thin boxes that use a few bytes of each cache line can move
// many more, which matters once the data is beyond the nearest caches.
bool wastes_cache_lines(const Pass& pass) {
  return pass.bytes() >= kUncachedBytes && traffic_of(pass.regions, pass.itemsize) >
                                               kWastefulTraffic * static_cast<double>(pass.bytes());
}

class Planner {
 public:
  Planner(Expression expression, const Limits& limits)
      : expression_(std::move(expression)),
        limits_(limits),
        in_scratch_(expression_.nodes.size(), false) {}

  Plan plan() {
    Plan plan{expression_.slots, {}};
    // A copy, because planning adds nodes.
    const Viewed top = std::get<Viewed>(expression_.nodes[expression_.destination].op);
    plan.passes.push_back(plan_pass(expression_.value, top.view, top.source));
    // Planning a node can only ask for nodes before it, so each is planned once.
    while (!unplanned_.empty()) {
      const NodeId node = unplanned_.extract(std::prev(unplanned_.end())).value();
      const Index size = expression_.nodes[node].size;
      const NodeId memory = expression_.add({Memory{slot_of(node)}, 0, itemsize_of(node)});
      in_scratch_.push_back(false);
      plan.passes.push_back(plan_pass(node, Runs(View({size})), memory));
    }
    std::ranges::reverse(plan.passes);
    return plan;
  }

 private:
  int itemsize_of(NodeId node) const { return expression_.nodes[node].itemsize; }

  // The slot that holds the values of `node`, which is memory or is to be put in scratch memory.
  int slot_of(NodeId node) {
    while (const auto* stored = std::get_if<Stored>(&expression_.nodes[node].op)) {
      node = stored->source;
    }
    if (const auto* memory = std::get_if<Memory>(&expression_.nodes[node].op)) return memory->slot;
    const auto [entry, added] =
        scratch_slots_.try_emplace(node, expression_.slots + scratch_slots_.size());
    if (added) unplanned_.insert(node);
    return entry->second;
  }

  Pass plan_pass(NodeId value, const Runs& destination, NodeId below) {
    NodeId memory = below;
    while (const auto* viewed = std::get_if<Viewed>(&expression_.nodes[memory].op)) {
      memory = viewed->source;
    }
    Pass pass{slot_of(memory), expression_.nodes[value].size, itemsize_of(value), {}, {}, {}};
    checked_mul("copy", pass.size, pass.itemsize);

    const Box whole = whole_box(destination);
    Gather gather{whole, below, value, {}};
    gather.box.tracks.resize(kOrdinal);
    std::optional<bool> prefers_runs;
    const auto may_store = [&](NodeId node) {
      if (!prefers_runs) prefers_runs = has_long_runs(expression_, gather, pass.itemsize);
      return !*prefers_runs && fits_scratch(node);
    };
    const auto by_way_of_scratch = [&] {
      in_scratch_.push_back(false);
      return plan_pass(expression_.add({Stored{value}, pass.size, pass.itemsize}), destination,
                       below);
    };
    const auto written = trace(expression_, below, kWritten, {{whole, {}}}, limits_.cuts,
                               in_scratch_, [](NodeId) { return false; });
    while (written) {
      auto read =
          trace(expression_, value, kValue, written->boxes, limits_.cuts, in_scratch_, may_store);
      if (!read && whole.sizes.size() > 1 && may_store(value)) {
        // The value does not split along the destination's axes, but may along its own.
        return by_way_of_scratch();
      }
      if (!read) break;
      // Until the slots are settled below, each read names its node.
      pass.regions =
          regions_of(std::move(read->boxes), pass.itemsize, below == memory ? &whole : nullptr);
      if (read->busiest == kNoNode || !wastes_cache_lines(pass) || !may_store(read->busiest)) {
        settle_slots(pass);
        return pass;
      }
      in_scratch_[read->busiest] = true;
      pass.regions.clear();
    }
    if (store_joins_beyond_limit(value)) return by_way_of_scratch();
    add_gather(pass, std::move(gather));
    return pass;
  }

  bool fits_scratch(NodeId node) const {
    return expression_.nodes[node].size / kScratchRatio <=
           expression_.nodes[expression_.value].size;
  }

  std::vector<Region> regions_of(std::vector<Traced> boxes, int itemsize, const Box* whole) const {
    std::vector<Part> parts;
    for (Traced& traced : boxes) {
      const auto* const memory = std::get_if<Memory>(&expression_.nodes[traced.node].op);
      const Read read{traced.node, itemsize_of(traced.node), memory != nullptr && memory->constant};
      Box& box = traced.box;
      box.tracks[kDestination] = in_bytes(box.tracks[kWritten], itemsize);
      box.tracks[kFirstRead] = in_bytes(box.tracks[kValue], read.itemsize);
      parts.push_back({std::move(box), {}, program_for(read, traced.conversions)});
    }
    std::optional<Runs> destination;
    if (whole != nullptr) {
      const Track bytes = in_bytes(whole->tracks[kWritten], itemsize);
      destination.emplace(View(whole->sizes, bytes.strides, bytes.offset));
    }
    return make_regions(std::move(parts), destination, itemsize);
  }

  void settle_slots(Pass& pass) {
    std::set<int> inputs;
    for (Region& region : pass.regions) {
      for (Part& part : region.parts) {
        for (Read& read : part.program.reads) inputs.insert(read.slot = slot_of(read.slot));
      }
    }
    pass.inputs.assign(inputs.begin(), inputs.end());
  }

  bool is_in_memory(NodeId id, NodeId root) const {
    return operands(expression_.nodes[id]).empty() ||
           std::holds_alternative<Stored>(expression_.nodes[id].op) ||
           (in_scratch_[id] && id != root);
  }

  // The nodes from `root` down to memory or scratch memory, from the top.
  std::vector<NodeId> reached_from(NodeId root) const {
    std::vector<NodeId> reached;
    for (std::set<NodeId> waiting = {root}; !waiting.empty();) {
      const NodeId id = reached.emplace_back(waiting.extract(std::prev(waiting.end())).value());
      if (is_in_memory(id, root)) continue;
      for (const NodeId operand : operands(expression_.nodes[id])) waiting.insert(operand);
    }
    return reached;
  }

  // A gather cannot read any number of slots, but the boxes of a join can. Returns whether `root`
  // itself has to go to scratch memory.
  bool store_joins_beyond_limit(NodeId root) {
    while (true) {
      const std::vector<NodeId> reached = reached_from(root);
      const auto is_read = [&](NodeId id) { return is_in_memory(id, root); };
      if (std::cmp_less_equal(std::ranges::count_if(reached, is_read), limits_.reads)) return false;
      const NodeId widest = std::ranges::max(reached, {}, [&](NodeId id) {
        return std::pair(is_read(id) ? 0 : operands(expression_.nodes[id]).size(), -id);
      });
      if (widest == root) return true;
      in_scratch_[widest] = true;
    }
  }

  // Turns every node that the gather reads from scratch memory into plain memory.
  void add_gather(Pass& pass, Gather gather) {
    gather.expression = expression_;
    for (const NodeId id : reached_from(gather.value)) {
      if (!is_in_memory(id, gather.value)) continue;
      auto& op = gather.expression.nodes[id].op;
      if (!std::holds_alternative<Memory>(op)) op = Memory{slot_of(id)};
      pass.inputs.push_back(std::get<Memory>(op).slot);
    }
    pass.gather = std::move(gather);
  }

  Expression expression_;
  Limits limits_;
  std::vector<bool> in_scratch_;
  std::map<NodeId, int> scratch_slots_;
  std::set<NodeId> unplanned_;
};

}  // namespace

Plan make_plan(Expression expression, const Limits& limits) {
  return Planner(std::move(expression), limits).plan();
}

}  // namespace plica::plan
