// The code that runs one box, reduction, call or gather. A kernel has one routine or several.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/gpu/codegen/setting.h"

namespace plica::gpu {

// Its code also finds the number of its group in `group`, and its local memory at `local_bytes`.
struct Routine {
  // Memory that the code reaches by `name`.
  struct Memory {
    enum class Use : std::uint8_t { kRead, kWritten, kConstant };

    std::string name;
    Use use;
    int slot;
    Index origin;  // In bytes.
  };
  struct Number {
    std::string name;
    Index value;
  };

  std::vector<std::string> functions;
  std::vector<Memory> memory;
  std::vector<Number> numbers;
  // A barrier goes between them. Those of a box have none inside, so that they can stand in a
  // branch: a barrier there is allowed, but PoCL miscompiles it.
  std::vector<std::string> phases;
  int index_bytes = 4;  // Of the types `index` and `count`, which is unsigned.
  Index local_bytes = 0;
  Index groups = 0;
  std::string summary;
};

Routine routine_for(const plan::Part& part, const Setting& setting);
Routine routine_for(const plan::Gather& gather, const plan::Pass& pass, const Setting& setting);
Routine routine_for(const plan::Reduction& reduction, const plan::Pass& pass,
                    const Setting& setting);
Routine routine_for(const plan::Call& call, const plan::Pass& pass, const Setting& setting);

}  // namespace plica::gpu
