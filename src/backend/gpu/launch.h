// One generated kernel, and what to call it with.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backend/gpu/driver.h"
#include "plan/plan.h"

namespace plica::gpu {

struct Argument {
  enum class Kind : std::uint8_t {
    kBuffer,    // The base of the slot.
    kOrigin,    // The offset of the slot, plus `value`.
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

// The widest access that a kernel makes. All that a launch assumes of a slot is its offset modulo
// this.
inline constexpr Index kWidestWord = 16;

// What launches are made for.
struct Setting {
  Hardware hardware;
  int output;
  std::span<const Buffer> slots;  // Empty if they may be taken as aligned.

  Index residue(int slot) const { return slots.empty() ? 0 : slots[slot].offset % kWidestWord; }
};

std::vector<Launch> launches_for(const plan::Part& part, const Setting& setting);
Launch launch_for(const plan::Gather& gather, const plan::Pass& pass, const Setting& setting);
Launch launch_for(const plan::Fold& fold, const plan::Pass& pass, const Setting& setting);
Launch launch_for(const plan::Scanned& scan, const plan::Pass& pass, const Setting& setting);
Launch launch_for(const plan::Picked& pick, const plan::Pass& pass, const Setting& setting);

}  // namespace plica::gpu
