#include "backend/cpu/reduce/reduction_chunks.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/compute/interpreter.h"
#include "backend/cpu/reduce/reduction_kernels.h"
#include "backend/cpu/tuning.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

using plan::kFirstRead;

// A reduced run of this many bytes is combined where it lies, one result at a time. Shorter ones
// are transposed, so that several results share each vector.
constexpr Index kLongRunBytes = 128;
// Across its rows, a chunk has at least this many, so that merging its accumulators takes little.
constexpr Index kPlainRows = 16;
constexpr Index kOtherRows = 64;
// A chunk of fewer bytes takes less time than its start.
constexpr Index kShortChunkBytes = 2048;
// Terms that are read where they lie need no registers, so their chunks are this much larger.
constexpr Index kInPlaceFactor = 4;

// The axes in the order of the main read, the fastest first. Those that it repeats come after its
// first reduced run, since moving along them reads nothing new.
Axes source_order(const Box& box) {
  Axes order = axes_by_stride(box, kFirstRead);
  const auto place =
      std::ranges::find_if(order, [&](Index axis) { return !is_reduced(box, axis); }) -
      order.begin();
  for (Index axis = 0; axis < std::ssize(box.sizes); ++axis) {
    if (std::ranges::count(order, axis) == 0)
      order.insert(order.begin() + (place > 0 ? place : order.size()), axis);
  }
  return order;
}

// The elements that a chunk has of the reduced axes which lead that order.
Index leading_run(const Box& box, const Axes& order, const Shape& chunk) {
  Index run = 1;
  for (std::size_t i = 0; i < order.size() && is_reduced(box, order[i]); ++i)
    run *= chunk[order[i]];
  return run;
}

Index results_in(const Box& box, const Shape& chunk) {
  return Box{chunk, box.maps}.distinct(plan::kDestination);
}

// Where each element of one read meets each of another, as in distances between points, a row of
// results along a long axis needs one number of the second, and the first is transposed only once.
std::optional<Index> long_outer_axis(const Box& box, const plan::Program& program, const Axes& kept,
                                     int term) {
  const auto is_repeated_along = [&](Index axis) {
    for (std::size_t i = 0; i < program.reads.size(); ++i) {
      if (box.distinct(kFirstRead + i) > 1 && box.maps[kFirstRead + i].strides[axis] == 0)
        return true;
    }
    return false;
  };
  const auto is_long = [&](Index axis) { return box.sizes[axis] * term >= Chain::kBlockBytes / 2; };
  if (kept.size() < 2 || is_long(kept[0]) || !is_repeated_along(kept[0]) ||
      box.maps[kFirstRead].strides[kept[0]] != 0 || !is_long(kept[1]) ||
      !is_repeated_along(kept[1]))
    return std::nullopt;
  return kept[1];
}

// Results beyond a long reduced axis are left out, as they would have to be copied beside the
// others.
void widen_results(const Box& box, const Axes& order, Index width, int term, Shape& chunk) {
  Axes near;
  Index between = 1;
  for (const Index axis : order) {
    if (is_reduced(box, axis)) {
      between *= box.sizes[axis];
    } else if (near.empty() || between * product(chunk) * term < kShortChunkBytes) {
      near.push_back(axis);
      widen_chunk(box.sizes, near, width, chunk);
    }
  }
}

// Also says whether it is to be reduced along its rows.
std::pair<Shape, bool> choose_chunk(const plan::Reduction& reduction, const Axes& order, int term) {
  const Box& box = reduction.box;
  const plan::Program& program = reduction.program;
  Index elements = chunk_elements(program, 0);
  const Index run = leading_run(box, order, box.sizes);
  const bool is_adjacent = !order.empty() && box.maps[kFirstRead].strides[order[0]] == term;
  if (program.steps.empty() && is_adjacent && (run == 1 || run * term >= kLongRunBytes))
    elements *= kInPlaceFactor;
  Axes kept;
  Axes reduced;
  for (const Index axis : order) (is_reduced(box, axis) ? reduced : kept).push_back(axis);
  Shape chunk(order.size(), 1);
  const Index accumulator = reduction.reducer.accumulator_size();
  const Index most_results = std::max<Index>(tuning().register_bytes / 2 / accumulator, 1);
  const Index length = box.volume() / results_in(box, box.sizes);
  if (const std::optional<Index> axis = long_outer_axis(box, program, kept, term);
      axis && length * Chain::kBlockBytes <= tuning().register_bytes) {
    for (const Index each : reduced) chunk[each] = box.sizes[each];
    widen_chunk(box.sizes, {*axis}, std::max(elements, length * Chain::kBlockBytes / term), chunk);
    return {chunk, false};
  }
  if (run * term >= kLongRunBytes) {
    // Places must come in order within a chunk, which for other axes may take a transpose.
    if (reduction.has_places() && box.sizes[order[0]] * term >= 8 * kLongRunBytes)
      reduced = {order[0]};
    widen_chunk(box.sizes, reduced, elements, chunk);
    widen_chunk(box.sizes, kept, std::min(elements, most_results * product(chunk)), chunk);
  } else {
    const Index rows = std::min(length, accumulator == term ? kPlainRows : kOtherRows);
    const Index width = std::max(elements / std::max(rows, run), 4 * kCacheLine / term);
    widen_results(box, order, std::min(width, most_results), term, chunk);
    widen_chunk(box.sizes, reduced, elements, chunk);
  }
  for (std::size_t i = 1; i < program.reads.size(); ++i) {
    if (!reads_across(box, kFirstRead + i, chunk)) continue;
    chunk = Shape(order.size(), 1);
    widen_chunk(box.sizes, axes_by_stride(box, kFirstRead + i),
                kCacheLine / program.reads[i].itemsize, chunk);
    widen_chunk(box.sizes, order, elements, chunk);
    break;
  }
  return {chunk,
          results_in(box, chunk) == 1 || leading_run(box, order, chunk) * term >= kLongRunBytes};
}

// The axes from the outermost loop in: the kept ones, then the reduced. If a kept axis leaves a
// read that has to be transposed where it is, it comes last of them.
Axes loop_order(const Box& box, const Axes& order, const Shape& chunk, const Axes& layout,
                const plan::Program& program) {
  const Box one = permuted({chunk, box.maps}, layout);
  std::vector<double> reloading(order.size(), 0);
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    const Strides& strides = one.maps[kFirstRead + i].strides;
    const Index itemsize = program.reads[i].itemsize;
    if (is_dense(one.sizes, strides, itemsize)) continue;
    const double cost = cost_per_byte(
        move_between(one.sizes, strides, dense_strides(one.sizes, itemsize), itemsize));
    for (const Index axis : axes_by_stride(box, kFirstRead + i)) reloading[axis] += cost;
  }
  Axes loops = order;
  const auto rank = [&](Index axis) { return std::ranges::find(order, axis) - order.begin(); };
  std::ranges::sort(loops, {}, [&](Index axis) {
    const bool reduced = is_reduced(box, axis);
    return std::tuple(reduced, reduced ? 0 : -reloading[axis], -rank(axis));
  });
  return loops;
}

}  // namespace

Box permuted(const Box& box, const Axes& axes) {
  Box result{{}, {}};
  for (const Index axis : axes) result.sizes.push_back(box.sizes[axis]);
  for (const AffineMap& map : box.maps) {
    AffineMap& moved = result.maps.emplace_back(AffineMap{map.offset, {}});
    for (const Index axis : axes) moved.strides.push_back(map.strides[axis]);
  }
  return result;
}

ReductionChunks choose_chunks(const plan::Reduction& reduction, int term) {
  const Box& box = reduction.box;
  const Axes order = source_order(box);
  const auto [chunk, is_along] = choose_chunk(reduction, order, term);
  ReductionChunks chosen{chunk, is_along, {}, {}};
  for (std::size_t i = order.size(); i-- > 0;) chosen.layout.push_back(order[i]);
  std::ranges::stable_sort(chosen.layout, {}, [&](Index axis) {
    return std::pair(is_reduced(box, axis) == chosen.is_along,
                     reduction.has_places() ? -box.maps.back().strides[axis] : 0);
  });
  chosen.loops = loop_order(box, order, chunk, chosen.layout, reduction.program);
  return chosen;
}

}  // namespace plica::cpu
