#include "backend/cpu/compute/transfer.h"

#include <utility>

#include "backend/cpu/move/run_move.h"

namespace plica::cpu {

Transfer::Transfer(const plan::Program& program, Box block, bool streams) {
  block.order_by(plan::kDestination);
  block.fuse();
  for (AffineMap& map : block.maps) offsets_.push_back(std::exchange(map.offset, 0));
  const Index itemsize = program.written();
  const auto has_long_rows = [&](const AffineMap& map) {
    return row_of(block.sizes, map.strides, itemsize).bytes >= kStreamedBytes;
  };
  if (!program.steps.empty()) {
    computation_.emplace(program, std::move(block), streams);
  } else if (streams && !block.sizes.empty() && block.sizes.back() * itemsize >= kStreamedBytes &&
             std::ranges::all_of(block.maps, has_long_rows)) {
    move_ = prepare_stream(std::move(block), itemsize);
  } else {
    move_ = prepare_move(std::move(block), itemsize);
  }
}

void Transfer::run(std::span<const std::byte* const> sources, std::byte* target,
                   std::byte* scratch) const {
  Flow flow;
  target += offsets_[plan::kDestination];
  if (!computation_) return run_move(move_, sources[0] + offsets_[plan::kFirstRead], target, flow);
  SmallVector<const std::byte*, 16> firsts;
  for (std::size_t i = 0; i < sources.size(); ++i)
    firsts.push_back(sources[i] + offsets_[plan::kFirstRead + i]);
  Computation::Last last;
  computation_->run(firsts, target, scratch, last, flow);
}

std::string Transfer::describe() const {
  return computation_ ? computation_->describe() : cpu::describe(move_);
}

}  // namespace plica::cpu
