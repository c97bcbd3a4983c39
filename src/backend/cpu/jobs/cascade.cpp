#include "backend/cpu/jobs/cascade.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace plica::cpu {
namespace {

constexpr int kBlocksPerLevel = 32;
constexpr Index kWideRow = 32;

}  // namespace

void Cascade::copy(const std::byte* from, std::byte* to, Range elements) const {
  if (from == to || elements.begin >= elements.end) return;
  const Index start = elements.begin * itemsize_;
  std::memcpy(to + start, from + start, elements.size() * itemsize_);
}

void Cascade::add(std::size_t height, const std::byte* block, Index count) {
  Level& level = levels_[height];
  if (height == 0 && level.count == 0) {
    level = {block, count, 1};
    return;
  }
  std::byte* const own = memory_ + height * pitch_;
  const Index common = std::min(count, level.count);
  combine_(level.block, block, nullptr, own, common);
  copy(level.block, own, {common, level.count});
  copy(block, own, {common, count});
  level = {own, std::max(count, level.count), level.taken + 1};
  if (level.taken == kBlocksPerLevel && height + 1 < kLevels) hand_up(height);
}

void Cascade::hand_up(std::size_t height) {
  const Level level = std::exchange(levels_[height], {});
  highest_ = std::max(highest_, height + 1);
  if (level.count > 0) add(height + 1, level.block, level.count);
}

std::byte* Cascade::finish(Index width) {
  for (std::size_t height = 0; height < highest_; ++height) hand_up(height);
  std::byte* const own = memory_ + highest_ * pitch_;
  const Level level = std::exchange(levels_[std::exchange(highest_, 0)], {});
  const std::byte* block = level.block;
  Index rows = width == 1 ? level.count : level.count / width;
  // Narrow rows first count as a few wide ones.
  for (const Index wide : {kWideRow, width}) {
    const Index count = rows * width;
    if (columns_ == nullptr || wide % kColumnsStep != 0 || wide % width != 0 || count % wide != 0 ||
        count == wide)
      continue;
    columns_(block, count / wide, wide, own);
    block = own;
    rows = wide / width;
  }
  for (; rows > 1; block = own) {
    const Index pairs = rows / 2;
    rows -= pairs;
    combine_(block, block + rows * width * itemsize_, nullptr, own, pairs * width);
    copy(block, own, {pairs * width, rows * width});
  }
  copy(block, own, {0, width});
  return own;
}

}  // namespace plica::cpu
