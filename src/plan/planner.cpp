// Decides the passes: one where boxes suffice, else more through scratch memory, else a gather.
#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/checked.h"
#include "base/shapes.h"
#include "plan/bands.h"
#include "plan/follow.h"
#include "plan/fusion.h"
#include "plan/plan.h"
#include "plan/reductions.h"
#include "plan/regions.h"
#include "plan/sharing.h"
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
    box.maps[kWritten].strides.push_back(destination.axes[i].stride);
  }
  box.maps.resize(kValue + 1, {0, contiguous_strides(box.sizes)});
  box.order_by(kWritten);
  box.maps[kOrdinal] = {0, contiguous_strides(box.sizes)};
  box.fuse();
  return box;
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
bool wastes_cache_lines(const Regions& regions, const Pass& pass) {
  std::size_t reads = 1;
  for (const Region& region : regions) {
    for (const Part& part : region.parts) reads = std::max(reads, part.program.reads.size());
  }
  const double bytes = static_cast<double>(pass.bytes()) * static_cast<double>(reads);
  return pass.bytes() >= kUncachedBytes &&
         traffic_of(regions, pass.itemsize) > kWastefulTraffic * bytes;
}

class Planner {
 public:
  Planner(Expression expression, const Limits& limits, std::vector<bool> in_scratch)
      : expression_(std::move(expression)),
        limits_(limits),
        in_scratch_(std::move(in_scratch)),
        next_slot_(expression_.slots) {}

  Plan plan() {
    std::vector<Pass> backwards;
    const auto add = [&](std::vector<Pass> passes) {
      std::move(passes.rbegin(), passes.rend(), std::back_inserter(backwards));
    };
    const std::vector<Root> roots = expression_.roots;
    for (std::size_t i = 0; i < roots.size(); ++i) {
      largest_result_ = std::max(largest_result_, node(roots[i].value).size);
      if (!roots[i].is_kept) continue;
      in_scratch_[roots[i].value] = true;
      scratch_slots_[roots[i].value] = static_cast<int>(i);
      unplanned_.insert(roots[i].value);
    }
    if (!roots[0].is_kept) {
      // A copy, because planning adds nodes.
      const Viewed top = std::get<Viewed>(node(roots[0].destination).op);
      add(plan_value(roots[0].value, top.view, top.source));
    }
    // Planning a node can only ask for nodes before it, so each is planned once.
    while (!unplanned_.empty()) {
      const NodeId id = unplanned_.extract(std::prev(unplanned_.end())).value();
      const NodeId memory = add_node({Memory{slot_of(id)}, 0, node(id).itemsize});
      add(plan_value(id, Runs(View({node(id).size})), memory));
    }
    std::ranges::reverse(backwards);
    Plan plan{!roots[0].is_kept, static_cast<int>(roots.size()), expression_.slots, next_slot_,
              std::move(backwards)};
    if (!limits_.has_blocks) fuse_epilogues(plan, limits_);
    return plan;
  }

 private:
  const Node& node(NodeId id) const { return expression_.nodes[id]; }

  NodeId add_node(Node added) {
    in_scratch_.push_back(false);
    return expression_.add(std::move(added));
  }

  // The slot that holds the values of a node, which is memory or is to be put in scratch memory.
  int slot_of(NodeId id) {
    while (std::holds_alternative<Stored>(node(id).op) && !scratch_slots_.contains(id))
      id = std::get<Stored>(node(id).op).source;
    if (const auto* memory = std::get_if<Memory>(&node(id).op)) return memory->slot;
    const auto [entry, added] = scratch_slots_.try_emplace(id, next_slot_);
    if (added) {
      ++next_slot_;
      unplanned_.insert(id);
    }
    return entry->second;
  }

  // The passes that write `value` to `destination`, which is a view of the node `below`.
  std::vector<Pass> plan_value(NodeId value, const Runs& destination, NodeId below) {
    NodeId memory = below;
    while (const auto* viewed = std::get_if<Viewed>(&node(memory).op)) memory = viewed->source;
    Pass pass{slot_of(memory), node(value).size, node(value).itemsize, {}, {}};
    checked_mul("copy", pass.size, pass.itemsize);

    // These nodes write their elements in order. Any other destination copies from them.
    const bool in_order = below == memory && destination.first == 0 &&
                          (destination.axes.empty() ||
                           (destination.axes.size() == 1 && destination.axes[0].stride == 1));
    const auto& op = node(value).op;
    if (in_order && std::holds_alternative<Reduced>(op))
      return plan_reductions(std::get<Reduced>(op), pass);
    if (const auto* const opaque = std::get_if<Opaque>(&op); in_order && opaque != nullptr) {
      pass.inputs = pass.work.emplace<Call>(plan_call(*opaque, pass.itemsize)).slots();
    } else if (is_read_from_memory(node(value)) && scratch_slots_.contains(value) &&
               scratch_slots_[value] == pass.output) {
      // A result that is another's bytes.
      plan_boxes(add_node(node(value)), whole_box(destination), below, pass);
    } else {
      plan_boxes(value, whole_box(destination), below, pass);
    }
    return {std::move(pass)};
  }

  Call plan_call(const Opaque& op, int itemsize) {
    Call call{op.primitive, op.box, {}, {{{kNoSlot, itemsize}}, {}}};
    for (const NodeId operand : op.operands) {
      const std::size_t map = call.first_map(call.operands.size());
      std::optional<Program> program =
          op.primitive->fuses() ? fuse_operand(operand, map, call) : std::nullopt;
      if (!program) program = {{{operand, node(operand).itemsize}}, {}};
      for (Read& read : program->reads) read.slot = slot_of(read.slot);
      call.operands.push_back(std::move(*program));
    }
    return call;
  }

  // Replaces the operand's map with those of a program, whose reads name their nodes. It has one
  // box, so a node that would cut that is stored: a padded image, say, but not its windows.
  std::optional<Program> fuse_operand(NodeId operand, std::size_t map, Call& call) {
    const AffineMap each{0, {1}};
    const int itemsize = node(operand).itemsize;
    std::optional<Trace> read =
        trace(expression_, {operand, kValue, false}, {{{{node(operand).size}, {each, each, each}}}},
              {0, 0}, in_scratch_, [&](NodeId id) { return fits_scratch(id, operand); });
    if (!read) return std::nullopt;
    auto [bytes, program] =
        settle(expression_, std::move(read->boxes[0]), itemsize, std::identity());
    bytes.maps.pop_back();
    std::optional<Box> box = composed(call.box, map, call.primitive->whole_axes(), std::move(bytes),
                                      kDestination, itemsize);
    if (!box) return std::nullopt;
    std::vector<AffineMap>& maps = box->maps;
    maps.erase(maps.begin() + map);
    std::rotate(maps.begin() + map, maps.end() - program.reads.size(), maps.end());
    call.box = std::move(*box);
    return std::move(program);
  }

  // Each box is a reduction.
  std::vector<Pass> plan_reductions(const Reduced& op, const Pass& whole) {
    const Box box{{whole.size, op.length}, {{0, {1, 0}}, {0, {0, 1}}, {0, {op.length, 1}}}};
    const auto may_store = [&](NodeId id) {
      return id == op.source || fits_scratch(id, op.source);
    };
    std::optional<Trace> read;
    // Each box would be a pass, which costs more than storing a few values.
    const auto has_too_many_boxes = [&] {
      return std::ssize(read->boxes) > 2 &&
             node(op.source).size <= std::ssize(read->boxes) * limits_.elements_worth_a_pass;
    };
    while (!(read = trace(expression_, {op.source, kValue, false}, {{box}},
                          {limits_.cuts, join_cuts_}, in_scratch_, may_store)) ||
           has_too_many_boxes()) {
      in_scratch_[op.source] = true;
    }
    std::vector<Reduction> reductions;
    for (Traced& traced : read->boxes) {
      auto [bytes, program] = settle(expression_, std::move(traced), op.reducer.accumulator_size(),
                                     [&](NodeId id) { return slot_of(id); });
      bytes.order_by(bytes.maps.size() - 1);
      const bool accumulates = bytes.maps.back().offset > 0;
      Reduction& added = reductions.emplace_back(
          Reduction{op.reducer, std::move(bytes), std::move(program), accumulates});
      if (!added.has_places()) added.box.maps.pop_back();
    }
    return passes_for(std::move(reductions), whole, limits_, next_slot_);
  }

  void plan_boxes(NodeId value, const Box& whole, NodeId below, Pass& pass) {
    Gather gather{{whole.sizes, {whole.maps[kWritten], whole.maps[kValue]}}, below, value, {}};
    std::optional<bool> prefers_runs;
    const auto may_store = [&](NodeId id) {
      if (!prefers_runs) prefers_runs = has_long_runs(expression_, gather, pass.itemsize);
      return !*prefers_runs && fits_scratch(id, value);
    };
    const auto by_way_of_scratch = [&] {
      plan_boxes(add_node({Stored{value}, pass.size, pass.itemsize}), whole, below, pass);
    };
    const auto can_gather = [&] {
      return !std::holds_alternative<Computed>(node(value).op) && fit_reads_of_gather(value);
    };
    const auto written =
        trace(expression_, {below, kWritten, true}, {{whole}}, {limits_.cuts, join_cuts_},
              in_scratch_, [](NodeId) { return false; });
    while (written) {
      auto read = trace(expression_, {value, kValue, true}, written->boxes,
                        {limits_.cuts, join_cuts_}, in_scratch_, may_store);
      if (!read && !can_gather() && store_operands(value)) continue;
      // The value does not split along the destination's axes, but may along its own.
      if (!read && whole.sizes.size() > 1 && may_store(value)) return by_way_of_scratch();
      if (!read) break;
      const Box* const single = std::holds_alternative<Memory>(node(below).op) ? &whole : nullptr;
      // Until the slots are settled below, each read names its node.
      Regions regions = regions_of(std::move(read->boxes), pass.itemsize, single);
      if (read->busiest == kNoNode || !wastes_cache_lines(regions, pass) ||
          !may_store(read->busiest)) {
        pass.inputs = settle_slots(regions);
        pass.work = std::move(regions);
        return;
      }
      in_scratch_[read->busiest] = true;
    }
    if (!can_gather()) return by_way_of_scratch();
    add_gather(pass, std::move(gather));
  }

  bool fits_scratch(NodeId id, NodeId value) const {
    return node(id).size / kScratchRatio <= std::max(node(value).size, largest_result_);
  }

  // Gives each operand a pass of its own, which may be a gather. Returns whether any had none.
  bool store_operands(NodeId id) {
    bool changed = false;
    for (const NodeId operand : operands(node(id))) {
      changed |= !in_scratch_[operand] && !is_read_from_memory(node(operand));
      in_scratch_[operand] = true;
    }
    return changed;
  }

  Regions regions_of(std::vector<Traced> boxes, int itemsize, const Box* whole) const {
    std::vector<Part> parts;
    parts.reserve(boxes.size());
    for (Traced& traced : boxes) {
      auto [box, program] = settle(expression_, std::move(traced), itemsize, std::identity());
      parts.push_back({std::move(box), {}, std::move(program)});
    }
    std::optional<Runs> destination;
    if (whole != nullptr) {
      const AffineMap bytes = whole->maps[kWritten].times(itemsize);
      destination.emplace(View(whole->sizes, bytes.strides, bytes.offset));
    }
    return make_regions(std::move(parts), destination, itemsize);
  }

  std::vector<int> settle_slots(Regions& regions) {
    std::set<int> inputs;
    for (Region& region : regions) {
      for (Part& part : region.parts) {
        for (Read& read : part.program.reads) inputs.insert(read.slot = slot_of(read.slot));
      }
    }
    return {inputs.begin(), inputs.end()};
  }

  // Whether a gather of `root` reads the node from a slot.
  bool ends_gather(NodeId id, NodeId root) const {
    return is_read_from_memory(node(id)) || std::holds_alternative<Computed>(node(id).op) ||
           (in_scratch_[id] && id != root);
  }

  std::vector<NodeId> gathered_from(NodeId root) const {
    return reached_from(expression_, root, [&](NodeId id) { return ends_gather(id, root); });
  }

  // A gather cannot read any number of slots, but the boxes of a join can. This stores joins
  // below `root`, and returns whether that is enough.
  bool fit_reads_of_gather(NodeId root) {
    while (true) {
      const std::vector<NodeId> reached = gathered_from(root);
      const auto is_read = [&](NodeId id) { return ends_gather(id, root); };
      if (std::cmp_less_equal(std::ranges::count_if(reached, is_read), limits_.reads)) return true;
      const NodeId widest = std::ranges::max(reached, {}, [&](NodeId id) {
        return std::pair(is_read(id) ? 0 : operands(node(id)).size(), -id);
      });
      if (widest == root) return false;
      in_scratch_[widest] = true;
    }
  }

  // Turns every node that the gather reads from scratch memory into plain memory.
  void add_gather(Pass& pass, Gather gather) {
    gather.expression = expression_;
    for (const NodeId id : gathered_from(gather.value)) {
      if (!ends_gather(id, gather.value)) continue;
      auto& op = gather.expression.nodes[id].op;
      if (!std::holds_alternative<Memory>(op)) op = Memory{slot_of(id)};
      pass.inputs.push_back(std::get<Memory>(op).slot);
    }
    pass.work = std::move(gather);
  }

  Expression expression_;
  Limits limits_;
  std::vector<bool> in_scratch_;
  int next_slot_;
  Index largest_result_ = 0;
  Index join_cuts_ = join_cuts(expression_);
  std::map<NodeId, int> scratch_slots_;
  std::set<NodeId> unplanned_;
};

}  // namespace

Plan make_plan(Expression expression, const Limits& limits) {
  Sharing sharing = choose_sharing(expression, limits, limits.band > 0);
  if (sharing.counts_on_bands) {
    Plan plan = Planner(expression, limits, std::move(sharing.in_scratch)).plan();
    if (form_bands(plan, limits)) return plan;
    sharing = choose_sharing(expression, limits, false);
  }
  Plan plan = Planner(std::move(expression), limits, std::move(sharing.in_scratch)).plan();
  form_bands(plan, limits);
  return plan;
}

}  // namespace plica::plan
