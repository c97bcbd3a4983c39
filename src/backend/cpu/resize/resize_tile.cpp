#include "backend/cpu/resize/resize_tile.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// So many rows fill the squares of a transpose, and then the vectors of the next turn.
constexpr Index kBandRows = 32;

const plan::Program& plain_copy(Index itemsize) {
  static const std::array programs = {
      plan::Program{{{plan::kNoSlot, 2}}, {}},
      plan::Program{{{plan::kNoSlot, 4}}, {}},
      plan::Program{{{plan::kNoSlot, 8}}, {}},
  };
  return programs[itemsize / 4];
}

// The sizes of what a tile reads.
Shape source_of(const ResizePrimitive& resize, const Box& box, Shape sizes) {
  for (std::size_t turn = 0; turn < resize.turns.size(); ++turn) {
    const std::size_t axis = resize.axis_of(box, turn);
    sizes[axis + 1] =
        std::min(resize.turns[turn].window(std::exchange(sizes[axis], 1)), box.sizes[axis + 1]);
  }
  return sizes;
}

// The axes of a row, innermost first. If the rows cross those of the source, the source's inner
// axes go outside, which makes the move a plain transpose.
Axes row_axes(const Shape& sizes, const AffineMap& source, Index across) {
  Axes axes(sizes.size(), 0);
  std::iota(axes.begin(), axes.end(), 0);
  const auto stride = [&](Index axis) { return std::abs(source.strides[axis]); };
  const bool has_short_runs = stride(across) < kCacheLine;
  std::ranges::sort(axes, {}, [&](Index axis) {
    return std::tuple(has_short_runs && stride(axis) < stride(across), stride(axis), -axis);
  });
  Axes kept;
  for (const Index axis : axes) {
    if (axis != across && sizes[axis] > 1) kept.push_back(axis);
  }
  return kept;
}

// Rows along `across` with these axes, each in the direction that it has in `like`.
AffineMap rows_map(const Shape& sizes, const Axes& axes, Index across, Index itemsize,
                   const AffineMap& like) {
  AffineMap map{0, Strides(sizes.size(), 0)};
  Index stride = itemsize;
  for (const Index axis : axes) {
    const bool is_reversed = like.strides[axis] < 0;
    map.strides[axis] = is_reversed ? -stride : stride;
    map.offset += is_reversed ? (sizes[axis] - 1) * stride : 0;
    stride *= sizes[axis];
  }
  // A spare line keeps long rows out of one set of the cache.
  map.strides[across] =
      stride > 4 * kCacheLine ? (ceil_div(stride, kCacheLine) | 1) * kCacheLine : stride;
  return map;
}

}  // namespace

Shape choose_resize_tile(const ResizePrimitive& resize, const plan::Call& call) {
  const Box& box = call.box;
  const std::size_t turns = resize.turns.size();
  const auto batch = static_cast<Index>(resize.axis_of(box, 0));
  const Strides& source = call.maps_of(0)[0].strides;
  const auto stride = [&](Index axis) { return std::abs(source[axis < batch ? axis : axis + 1]); };
  Axes axes;
  Shape tile = box.sizes;
  Index outermost = 0;
  for (Index axis = 0; axis < std::ssize(tile); axis += axis < batch ? 1 : 2) {
    axes.push_back(axis);
    tile[axis] = 1;
    if (axis >= batch) outermost = std::max(outermost, stride(axis));
  }
  std::ranges::sort(axes, {}, [&](Index axis) { return std::pair(stride(axis), -axis); });

  const Index itemsize = plica::itemsize(resize.weight_type());
  const auto fits = [&] {
    Shape sizes = source_of(resize, box, tile);
    Index largest = product(sizes) * plica::itemsize(resize.type) / 4;
    for (std::size_t turn = 0; turn < turns; ++turn) {
      const std::size_t axis = resize.axis_of(box, turn);
      sizes[axis + 1] = tile[axis];
      largest = std::max(largest, product(sizes) * itemsize);
    }
    return largest <= tuning().largest_tile / 2;
  };
  const auto widen = [&](Index axis, Index most) {
    Index& width = tile[axis];
    while (width < std::min(most, box.sizes[axis])) {
      const Index before = std::exchange(width, std::min({2 * width, most, box.sizes[axis]}));
      if (fits()) continue;
      width = before;
      return;
    }
  };
  // First come the channels of a pixel, then a band of each resized axis, and then long rows.
  Index channels = 1;
  for (const Index axis : axes) {
    if (axis >= batch || (turns > 1 && stride(axis) > outermost)) continue;
    widen(axis, kBandRows / channels);
    channels *= tile[axis];
  }
  for (Index most = 2; most <= kBandRows; most *= 2) {
    for (std::size_t turn = 0; turn < turns; ++turn)
      widen(static_cast<Index>(resize.axis_of(box, turn)), most);
  }
  for (const Index axis : axes) widen(axis, box.sizes[axis]);
  for (const Index axis : axes) {
    const Index even = ceil_div(box.sizes[axis], ceil_div(box.sizes[axis], tile[axis]));
    tile[axis] = std::min(tile[axis], round_up(even, kBandRows / 2));
  }
  return tile;
}

ResizeTile::ResizeTile(const ResizePrimitive& resize, const plan::Call& call, Shape sizes,
                       bool large) {
  const Shape results = sizes;
  sizes = source_of(resize, call.box, sizes);
  const plan::Program* program = call.operands.data();
  std::vector<AffineMap> reads;
  for (const AffineMap& map : call.maps_of(0)) reads.push_back({0, map.strides});
  const auto box_for = [&](const AffineMap& target) {
    Box box{sizes, reads};
    box.maps.insert(box.maps.begin(), target);
    return box;
  };
  if (call.box.distinct(call.first_map(0)) * program->reads[0].itemsize > 4 * tuning().largest_tile)
    fetches = fetches_for(box_for(reads[0]), *program, [](std::size_t read) { return read > 0; });

  DType type = resize.type;
  for (std::size_t number = 0; number < resize.turns.size(); ++number) {
    const auto axis = static_cast<Index>(resize.axis_of(call.box, number));
    const Axes axes = row_axes(sizes, reads[0], axis + 1);
    AffineMap rows = rows_map(sizes, axes, axis + 1, itemsize(type), reads[0]);
    Turn& turn = turns.emplace_back();
    const auto lies_so = [&](Index each) { return rows.strides[each] == reads[0].strides[each]; };
    if (number == 0 && program->steps.empty() && std::ranges::all_of(axes, lies_so)) {
      turn.lowest = -rows.offset;
      rows = reads[0];
    } else {
      rows = rows_map(sizes, axes, axis + 1, itemsize(type), call.box.constant(0));
      register_bytes =
          std::max(register_bytes, turn.packing.emplace(*program, box_for(rows)).scratch_bytes());
      buffer_bytes = std::max(buffer_bytes, rows.strides[axis + 1] * sizes[axis + 1]);
    }
    const DType next = number + 1 < resize.turns.size() ? resize.weight_type() : resize.type;
    turn.kernel = resize_kernel(std::exchange(type, next), next);
    turn.window = std::exchange(sizes[axis + 1], 1);
    sizes[axis] = results[axis];
    reads = {rows_map(sizes, axes, axis, itemsize(type), rows)};
    if (number + 1 < resize.turns.size()) program = &plain_copy(itemsize(type));

    turn.rows.weights_pitch = resize.turns[number].width * itemsize(resize.weight_type());
    turn.rows.count = sizes[axis];
    turn.rows.from_pitch = rows.strides[axis + 1];
    turn.rows.to_pitch = reads[0].strides[axis];
    turn.rows.width = product(sizes) / sizes[axis];
    turn.rows.clips = resize.clips;
    buffer_bytes = std::max(buffer_bytes, turn.rows.to_pitch * sizes[axis]);
    progress += product(sizes) * std::max<Index>(resize.turns[number].width - 2, 1);
  }
  for (const AffineMap& map :
       std::span(call.box.maps).subspan(call.first_map(call.operands.size())))
    reads.push_back({0, map.strides});
  epilogue = std::make_unique<Transfer>(
      call.epilogue, box_for({0, call.box.maps[plan::kDestination].strides}), large);
  register_bytes = std::max(register_bytes, epilogue->scratch_bytes());
  buffer_bytes = round_up(buffer_bytes, kCacheLine);
}

}  // namespace plica::cpu
