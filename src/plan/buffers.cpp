#include "plan/buffers.h"

#include <algorithm>
#include <numeric>

namespace plica::plan {
namespace {

bool reads_in_place(const Pass& pass, int slot) {
  const auto* const regions = std::get_if<Regions>(&pass.work);
  if (regions == nullptr) return false;
  for (const Region& region : *regions) {
    for (const Part& part : region.parts) {
      for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
        const Read& read = part.program.reads[i];
        if (read.slot != slot) continue;
        // A cast's kernel takes its two ends to be apart.
        if (part.program.steps.empty() || part.program.steps.back().operation == Operation::cast ||
            read.itemsize != pass.itemsize ||
            part.box.maps[kFirstRead + i] != part.box.maps[kDestination]) {
          return false;
        }
      }
    }
  }
  return true;
}

}  // namespace

Buffers share_buffers(const Plan& plan) {
  Buffers buffers{std::vector<int>(plan.all_slots)};
  std::iota(buffers.homes.begin(), buffers.homes.end(), 0);
  std::vector<std::size_t> last_use(plan.all_slots, 0);
  for (std::size_t p = 0; p < plan.passes.size(); ++p) {
    for (const int input : plan.passes[p].inputs) last_use[input] = p;
  }
  std::vector<Index> sizes(plan.all_slots, 0);
  std::vector<int> dead;
  Index in_use = 0;
  for (std::size_t p = 0; p < plan.passes.size(); ++p) {
    const Pass& pass = plan.passes[p];
    std::vector<int> dying;
    for (const int input : pass.inputs) {
      if (input >= plan.slots && last_use[input] == p && std::ranges::count(dying, input) == 0)
        dying.push_back(input);
    }
    if (sizes[pass.output] == 0) {
      const Index bytes = sizes[pass.output] = pass.bytes();
      buffers.least_bytes = std::max(buffers.least_bytes, in_use += bytes);
      // A buffer's values never grow, so whoever writes one follows all that used those bytes
      // before.
      const auto fits = [&](int slot) {
        return (pass.output > 0 || !plan.has_destination) && sizes[slot] >= bytes &&
               sizes[slot] - bytes <= bytes / 8;
      };
      const auto read = std::ranges::find_if(
          dying, [&](int slot) { return fits(slot) && reads_in_place(pass, slot); });
      const auto idle = std::find_if(dead.rbegin(), dead.rend(), fits);
      if (read != dying.end()) {
        buffers.homes[pass.output] = buffers.homes[*read];
        in_use -= sizes[*read];
        dying.erase(read);
      } else if (idle != dead.rend()) {
        buffers.homes[pass.output] = buffers.homes[*idle];
        dead.erase(std::next(idle).base());
      } else {
        buffers.bytes += bytes;
      }
    }
    for (const int slot : dying) in_use -= sizes[slot];
    dead.insert(dead.end(), dying.begin(), dying.end());
  }
  return buffers;
}

}  // namespace plica::plan
