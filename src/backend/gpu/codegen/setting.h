// What a pass's kernels may assume of the device and of the pass's memory.
#pragma once

#include <span>

#include "backend/gpu/driver.h"
#include "plan/plan.h"

namespace plica::gpu {

// The widest access that a kernel makes. All that it assumes of a slot is its offset modulo this.
inline constexpr Index kWidestWord = 16;

struct Setting {
  Hardware hardware;
  int output;
  std::span<const Buffer> slots;  // Empty if they may be taken as aligned and apart.
  // Set for a pass that one group runs for its band. Its slots are then those of the bands.
  const plan::Bands* bands = nullptr;

  // Whether the slot is a band's scratch, which is local memory.
  bool is_local(int slot) const { return bands != nullptr && bands->slots[slot].scratch >= 0; }
  // The bytes by which the slot moves on from band to band.
  Index advance(int slot) const {
    return bands == nullptr || is_local(slot) ? 0 : bands->slots[slot].advance;
  }
  Index residue(int slot) const {
    if (slots.empty() || is_local(slot)) return 0;
    return slots[bands != nullptr ? bands->slots[slot].slot : slot].offset % kWidestWord;
  }

  // Whether two slots of the plan may reach the same bytes, as in `t += 1`.
  bool may_alias(int a, int b) const;

  // A power of two. Each of its work-items can have a word of local memory.
  int group_size() const;
  // Whether the box is large enough for a kernel that fits its shape.
  bool is_worth_shaping(const Box& box) const;
};

}  // namespace plica::gpu
