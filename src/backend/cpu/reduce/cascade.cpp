#include "backend/cpu/reduce/cascade.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/checked.h"

namespace plica::cpu {
namespace {

constexpr int kBlocksPerLevel = 4;

}  // namespace

Index Cascade::room_for(Index blocks) {
  Index levels = 1;
  // Finishing hands up what a level has, however little.
  for (; blocks >= kBlocksPerLevel && levels < Index{kLevels}; ++levels)
    blocks = ceil_div(blocks, kBlocksPerLevel);
  return levels + 1;
}

void Cascade::add(std::size_t height, const std::byte* block, Index count) {
  Level& level = levels_[height];
  const Index common = std::min(count, level.count);
  if (common > 0) merge_(own(height), block, nullptr, own(height), common);
  if (count > common && block != own(height)) {
    std::memcpy(own(height) + common * itemsize_, block + common * itemsize_,
                (count - common) * itemsize_);
  }
  level = {std::max(count, level.count), level.taken + 1};
  if (level.taken == kBlocksPerLevel && height + 1 < kLevels) hand_up(height);
}

void Cascade::hand_up(std::size_t height) {
  const Level level = std::exchange(levels_[height], {});
  highest_ = std::max(highest_, height + 1);
  if (level.count > 0) add(height + 1, own(height), level.count);
}

std::byte* Cascade::finish(Index width) {
  for (std::size_t height = 0; height < highest_; ++height) hand_up(height);
  std::byte* const block = own(highest_);
  const Index count = std::exchange(levels_[std::exchange(highest_, 0)], {}).count;
  for (Index rows = count == width ? 1 : count / width; rows > 1;) {
    const Index pairs = rows / 2;
    rows -= pairs;
    merge_(block, block + rows * width * itemsize_, nullptr, block, pairs * width);
  }
  return block;
}

}  // namespace plica::cpu
