#include "backend/gpu/codegen/setting.h"

#include <algorithm>

#include "backend/gpu/tuning.h"
#include "base/checked.h"

namespace plica::gpu {

int Setting::group_size() const {
  return static_cast<int>(power_up_to(std::min<Index>(
      {tuning().group_size, hardware.group_size, hardware.local_bytes / kWidestWord})));
}

bool Setting::is_worth_shaping(const Box& box) const {
  return box.volume() >= ceil_div(tuning().shaped_from, bands != nullptr ? bands->count : 1);
}

}  // namespace plica::gpu
