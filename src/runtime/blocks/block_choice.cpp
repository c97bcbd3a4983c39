#include "runtime/blocks/block_choice.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "runtime/blocks/staging.h"
#include "runtime/chunks/chunked_file.h"

namespace plica {
namespace {

// What starting a run costs, in bytes. Short writes meet in the system's cache before they reach
// the disk, so reads matter more.
constexpr double kReadStart = 65536;
constexpr double kWriteStart = 16384;
constexpr double kMemoryStart = 256;
// A read of chunks should have enough of them for all threads.
constexpr double kChunkedStart = 1 << 20;
// Decoding a chunk and writing it to a temporary file costs about this many times its bytes.
constexpr double kSpillCost = 3;
// A large block grows only if its cost falls to this.
constexpr double kWorthGrowing = 0.95;

// That of a call's box may be beyond 64 bits.
double volume_of(const Shape& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, [](double volume, Index size) {
    return volume * static_cast<double>(size);
  });
}

// None if the block does not fit. Each part counts as if it filled as much of it as it can. With
// `spills`, chunks are read from their temporary file, and else decoded for each block.
std::optional<double> cost_of(const Shape& sizes, const plan::Region& region, int itemsize,
                              std::span<const Buffer> slots, BlockNeeds needs, bool spills) {
  const Index longest = needs.longest_with_gaps();
  const Staging written(sizes, region.box.maps[plan::kDestination], itemsize, longest);
  const auto cost = [](const Staging& staging, double start) {
    return static_cast<double>(staging.runs()) * (start + static_cast<double>(staging.run));
  };
  double total = cost(written, kWriteStart) * (written.has_gaps ? 2 : 1);
  Index staged = 0;
  for (const plan::Part& part : region.parts) {
    Shape within = sizes;
    for (std::size_t i = 0; i < sizes.size(); ++i)
      within[i] = std::min(sizes[i], part.box.sizes[i]);
    Indices start(sizes.size(), 0);
    if (needs.primitive != nullptr) needs.primitive->narrow(start, within);
    for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
      const plan::Read& read = part.program.reads[i];
      const AffineMap& map = part.box.maps[plan::kFirstRead + i];
      const Staging staging =
          Staging::for_reading(slots[read.slot], within, map, read.itemsize, longest);
      if (slots[read.slot].file == nullptr) {
        total += static_cast<double>(staging.runs()) * kMemoryStart;
        continue;
      }
      const ChunkedFile* const chunked = ChunkedFile::of(slots[read.slot].file);
      if (chunked == nullptr) {
        total += cost(staging, kReadStart);
      } else if (spills) {
        total += cost(Staging(within, map, read.itemsize), kWriteStart) +
                 kSpillCost * static_cast<double>(staging.bytes());
      } else {
        total += chunked->decoded_for(within, map.strides) + kChunkedStart;
      }
      staged += round_up(staging.bytes(), kCacheLine);
    }
  }
  if (std::max(staged, written.bytes()) > needs.capacity) return std::nullopt;
  return total / volume_of(sizes);
}

// It doubles the axis that gains most, for as long as one fits.
BlockChoice grow_block(const plan::Region& region, int itemsize, std::span<const Buffer> slots,
                       BlockNeeds needs, bool spills) {
  const Shape& whole = region.box.sizes;
  const auto is_large = [&](const Shape& sizes) {
    return volume_of(sizes) * itemsize >= kEnoughBytes;
  };
  if (!is_large(whole)) {
    if (const auto cost = cost_of(whole, region, itemsize, slots, needs, spills))
      return {whole, *cost};
  }
  BlockChoice block{Shape(whole.size(), 1), std::numeric_limits<double>::max()};
  for (std::size_t axis = 0; needs.primitive != nullptr && axis < whole.size(); ++axis) {
    if (!needs.primitive->may_cut(region.box, axis)) block.sizes[axis] = whole[axis];
  }
  while (true) {
    std::optional<BlockChoice> best;
    for (std::size_t axis = whole.size(); axis-- > 0;) {
      if (block.sizes[axis] == whole[axis]) continue;
      Shape wider = block.sizes;
      wider[axis] += std::min(wider[axis], whole[axis] - wider[axis]);
      const std::optional<double> cost = cost_of(wider, region, itemsize, slots, needs, spills);
      if (cost && (!best || *cost < best->cost)) best = {wider, *cost};
      if (needs.in_order) break;
    }
    if (!best || (is_large(block.sizes) && best->cost > kWorthGrowing * block.cost)) return block;
    block = std::move(*best);
  }
}

}  // namespace

BlockChoice choose_block(const plan::Region& region, int itemsize, std::span<const Buffer> slots,
                         BlockNeeds needs) {
  BlockChoice direct = grow_block(region, itemsize, slots, needs, false);
  const auto is_chunked = [](const Buffer& slot) { return ChunkedFile::of(slot.file) != nullptr; };
  if (std::ranges::none_of(slots, is_chunked)) return direct;
  BlockChoice spilled = grow_block(region, itemsize, slots, needs, true);
  return spilled.cost < direct.cost ? spilled : direct;
}

}  // namespace plica
