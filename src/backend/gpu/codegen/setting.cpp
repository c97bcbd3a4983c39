#include "backend/gpu/codegen/setting.h"

#include <algorithm>
#include <cstdint>

#include "backend/gpu/tuning.h"
#include "base/checked.h"

namespace plica::gpu {

// CUDA's borrowed memory has a base of its own, but is written in place only from the same address.
bool Setting::may_alias(int a, int b) const {
  if (slots.empty()) return a == b;
  const auto address = [&](int slot) {
    return reinterpret_cast<std::intptr_t>(slots[slot].base) + slots[slot].offset;
  };
  return slots[a].base == slots[b].base || address(a) == address(b);
}

int Setting::group_size() const {
  return static_cast<int>(power_up_to(std::min<Index>(
      {tuning().group_size, hardware.group_size, hardware.local_bytes / kWidestWord})));
}

bool Setting::is_worth_shaping(const Box& box) const {
  return box.volume() >= ceil_div(tuning().shaped_from, bands != nullptr ? bands->count : 1);
}

}  // namespace plica::gpu
