#include "backend/gpu/host_pass.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "backend/cpu/cpu_backend.h"
#include "runtime/interrupts.h"

namespace plica::gpu {
namespace {

Range bytes_of(const Box& box, std::size_t map, Index itemsize) {
  Range bytes{box.maps[map].offset, box.maps[map].offset + itemsize};
  for (std::size_t i = 0; i < box.sizes.size(); ++i) {
    const Index reach = (box.sizes[i] - 1) * box.maps[map].strides[i];
    bytes = {bytes.begin + std::min<Index>(reach, 0), bytes.end + std::max<Index>(reach, 0)};
  }
  return bytes;
}

}  // namespace

HostPass::HostPass(const plan::Pass& pass) : pass_(pass) {
  plan::Pass own = pass;
  own.output = 0;
  std::iota(own.inputs.begin(), own.inputs.end(), 1);
  std::get<plan::Call>(own.work).set_slots(own.inputs);
  const auto slots = static_cast<int>(own.inputs.size()) + 1;
  executable_ = cpu::backend().compile({true, 1, slots, slots, {std::move(own)}});
}

void HostPass::run(Backend& device, std::span<const Buffer> slots) const {
  const Uninterrupted whole;
  const auto& call = std::get<plan::Call>(pass_.work);
  std::vector<Buffer> copies;
  const auto add_copy = [&](int slot, Index itemsize, bool is_fetched) {
    const Range bytes = bytes_of(call.box, copies.size(), itemsize);
    const Buffer copy = cpu::backend().allocate(bytes.size());
    if (is_fetched) device.download(slots[slot].shifted(bytes.begin), copy.host(), bytes.size());
    copies.push_back(copy.shifted(-bytes.begin));
  };
  const Range written = bytes_of(call.box, plan::kDestination, pass_.itemsize);
  add_copy(pass_.output, pass_.itemsize, written.size() > pass_.bytes());
  for (const plan::Read& read : call.reads()) {
    read.constant ? copies.push_back(slots[read.slot]) : add_copy(read.slot, read.itemsize, true);
  }
  executable_->run_pass(0, copies);
  device.upload(copies[0].host() + written.begin, slots[pass_.output].shifted(written.begin),
                written.size());
}

std::string HostPass::describe() const {
  return executable_->on_call(executable_->plan().passes[0]);
}

}  // namespace plica::gpu
