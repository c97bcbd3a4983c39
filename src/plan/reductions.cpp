#include "plan/reductions.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/checked.h"

namespace plica::plan {
namespace {

// Pieces of a multiple of this length stay aligned.
constexpr Index kRoundLength = 64;
constexpr Index kFewPieces = 8;
constexpr Index kTriedLengths = 1024;
// In elements. Work can be interrupted only between tasks.
constexpr Index kLargestTask = Index{1} << 28;

bool is_reduced(const Box& box, std::size_t axis) {
  return box.maps[kDestination].strides[axis] == 0;
}

// The axes are in the order of the source.
Index pieces_for(const Box& box, const Limits& limits) {
  const Index results = box.distinct(kDestination);
  Index adjacent = 1;
  for (std::size_t i = box.sizes.size(); i-- > 0 && !is_reduced(box, i);) adjacent *= box.sizes[i];
  const Index tasks = results / std::min(adjacent, limits.reduction_width);
  // Where the innermost axis only repeats, a back end takes many lines side by side.
  const bool repeats = !box.sizes.empty() && box.maps[kFirstRead].strides.back() == 0;
  const Index largest = kLargestTask / (repeats ? limits.reduction_width : 1);
  const Index wanted = std::max(limits.reduction_tasks / tasks, box.volume() / tasks / largest);
  const Index pieces = std::min({box.volume() / results / limits.shortest_reduction,
                                 box.volume() / tasks / limits.smallest_task, wanted});
  return pieces > 0 && pieces < 2 * kFewPieces ? power_up_to(pieces) : pieces;
}

// A length that leaves no rest spares a pass. Only pieces of the innermost axis must be round. A
// few pieces stay as many, so that the threads get equal shares, and leave a short rest.
Index piece_length(Index size, Index pieces, bool is_innermost) {
  const Index shortest = ceil_div(size, pieces);
  const Index unit = shortest > 4 * kRoundLength ? kRoundLength : 1;
  if (pieces <= kFewPieces) return size % pieces == 0 ? shortest : size / pieces / unit * unit;
  const Index first = round_up(shortest, unit);
  for (const Index step : {unit, is_innermost ? unit : 1}) {
    for (Index i = 0, length = first; i < kTriedLengths && 2 * length < 3 * first;
         ++i, length += step) {
      if (size % length == 0) return length;
    }
  }
  return first;
}

// The distinct slots that a program reads.
std::vector<int> slots_of(const Program& program) {
  std::vector<int> slots;
  for (const Read& read : program.reads) {
    if (std::ranges::count(slots, read.slot) == 0) slots.push_back(read.slot);
  }
  return slots;
}

void add_reduction(Reduction reduction, const Pass& whole, const Limits& limits, int& next_slot,
                   std::vector<Pass>& passes) {
  Box& box = reduction.box;
  const auto add = [&](Pass pass) {
    box.order_by(kDestination);
    pass.inputs = slots_of(reduction.program);
    pass.work = reduction;
    passes.push_back(std::move(pass));
  };
  box.order_by(kFirstRead);
  box.fuse();
  Index pieces = pieces_for(box, limits);
  if (pieces < limits.fewest_pieces) return add(whole);

  // The outer reduced axes become axes of the partial results.
  Axes kept;
  std::optional<Box> rest;
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    const Index size = box.sizes[i];
    if (!is_reduced(box, i) || (pieces > 1 && size <= pieces)) {
      kept.push_back(static_cast<Index>(i));
      if (is_reduced(box, i)) pieces /= size;
    } else if (pieces > 1) {
      const Index length = piece_length(size, std::exchange(pieces, 1), i + 1 == box.sizes.size());
      if (size % length != 0) rest = box.cut(i, size - size % length);
      box.factor(i, length);
      kept.push_back(static_cast<Index>(i));
    }
  }
  Pass partial{next_slot++, 1, whole.itemsize, {}, {}};
  Box combined{{}, {{box.maps[kDestination].offset, {}}, {}}};
  AffineMap written = box.constant(0);
  for (std::size_t i = kept.size(); i-- > 0;) {
    written.strides[kept[i]] = partial.bytes();
    combined.sizes.push_back(box.sizes[kept[i]]);
    combined.maps[kDestination].strides.push_back(box.maps[kDestination].strides[kept[i]]);
    combined.maps[kFirstRead].strides.push_back(partial.bytes());
    partial.size *= box.sizes[kept[i]];
  }
  box.maps[kDestination] = written;
  const bool accumulates = std::exchange(reduction.accumulates, false);
  reduction.is_part_of_one = whole.size == 1;
  const Program reading{{{partial.output, partial.itemsize}}, {}};
  add(std::move(partial));
  add_reduction({reduction.reducer, std::move(combined), reading, accumulates, true}, whole, limits,
                next_slot, passes);
  if (!rest) return;
  add_reduction({reduction.reducer, std::move(*rest), reduction.program, true, reduction.merges},
                whole, limits, next_slot, passes);
}

}  // namespace

std::vector<Pass> passes_for(std::vector<Reduction> reductions, const Pass& whole,
                             const Limits& limits, int& next_slot) {
  const Reducer reducer = reductions[0].reducer;
  const int size = reducer.accumulator_size();
  const Pass accumulators{
      reducer.is_plain() ? whole.output : next_slot++, whole.size, size, {}, {}};
  // Those that hold the first term of their results come first, and the others add to them.
  std::ranges::stable_partition(reductions,
                                [](const Reduction& each) { return !each.accumulates; });
  std::vector<Pass> passes;
  for (Reduction& reduction : reductions)
    add_reduction(std::move(reduction), accumulators, limits, next_slot, passes);
  if (reducer.is_plain()) return passes;

  // A pass that makes all the accumulators by itself finishes them too.
  if (limits.has_blocks || std::ranges::count(passes, accumulators.output, &Pass::output) > 1) {
    const AffineMap each{0, {size}};
    passes.push_back({accumulators.output,
                      whole.size,
                      size,
                      {accumulators.output},
                      Reduction{reducer,
                                {{whole.size}, {each, each}},
                                {{{accumulators.output, size}}, {}},
                                false,
                                true}});
  }
  Pass& last = passes.back();
  last.output = whole.output;
  last.itemsize = whole.itemsize;
  auto& finishing = std::get<Reduction>(last.work);
  finishing.finishes = true;
  AffineMap& destination = finishing.box.maps[kDestination];
  destination.offset = destination.offset / size * whole.itemsize;
  for (Index& stride : destination.strides) stride = stride / size * whole.itemsize;
  return passes;
}

}  // namespace plica::plan
