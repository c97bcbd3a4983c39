// One generated kernel, and what to call it with.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/gpu/codegen/setting.h"

namespace plica::gpu {

struct Argument {
  enum class Kind : std::uint8_t {
    kBuffer,    // The base of the slot.
    kOffset,    // The offset of the slot.
    kConstant,  // Eight bytes of a constant's slot, from byte `value` on.
    kNumber,
  };

  Kind kind;
  int slot;
  Index value;
  int bytes = 8;
};

struct Launch {
  std::string source;  // Without the driver's prelude.
  std::vector<Argument> arguments;
  Index groups;
  int group_size;
  std::string summary;
};

std::vector<Launch> launches_of(const plan::Pass& pass, const Setting& setting);

// The setting of one of the passes of `bands`.
Setting within(const plan::Bands& bands, const plan::Pass& pass, Setting setting);

}  // namespace plica::gpu
