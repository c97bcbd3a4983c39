// One pass of a plan, run block by block on the host's kernels.
#pragma once

#include <span>
#include <vector>

#include "runtime/backend.h"
#include "runtime/blocks/block_choice.h"
#include "runtime/blocks/staging.h"
#include "runtime/blocks/workspace.h"

namespace plica {

// The output goes to its slot. If that has neither memory nor a file, the blocks are handed out.
class PassStream {
 public:
  // `lasts` says that the output's file is to go to the disk.
  PassStream(Backend& host, const plan::Pass& pass, std::span<const Buffer> slots,
             Workspace& workspace, bool lasts);
  PassStream(const PassStream&) = delete;
  PassStream& operator=(const PassStream&) = delete;
  ~PassStream();

  // The elements that all steps go through.
  static Index work_of(const plan::Pass& pass);
  // Whether the pass can make its output from first to last, for less than a detour through a file.
  static bool can_hand_out(const plan::Pass& pass, std::span<const Buffer> slots, Index capacity);

  struct Step {
    Index work;                         // 0 at the end.
    std::span<const std::byte> handed;  // Valid until the next step.
  };
  Step next();

 private:
  bool hands_out() const { return !output_.is_placed(); }
  BlockNeeds needs() const;
  // Whether the kernel reads that file itself, since no box says what it will need.
  bool reads_by_itself(std::size_t read) const;
  void run(plan::Pass pass, std::span<const Buffer> slots) const;

  Step next_of_regions();
  // The pass's work on one block. The parts name their memory by its position in `slots`.
  plan::Pass pass_for(std::vector<plan::Part> parts, Index size, bool accumulates) const;
  // Brings the reads into memory, and names them by their position in `slots`.
  void stage_reads(std::vector<plan::Part>& parts, std::vector<Buffer>& slots) const;
  const std::byte* plain_copy(const plan::Part& part, const Staging& written,
                              std::byte* buffer) const;
  Step next_of_gather(const plan::Gather& gather);
  Step deliver(Index work, const Staging& written, const std::byte* bytes);

  Backend& host_;
  const plan::Pass& pass_;
  const plan::Call* call_;  // Its work, if it is that.
  std::span<const Buffer> slots_;
  const Buffer& output_;
  Workspace& workspace_;
  bool lasts_;

  plan::Regions own_;                      // The box of a pass that has no regions.
  std::span<const plan::Region> regions_;  // Those that are left.
  Shape block_;
  Shape counts_;
  Indices index_;
  bool has_block_ = false;

  Index done_ = 0;
  Index flushed_ = 0;
  // Whether the last write may go on while the next tensor is begun.
  bool may_linger_ = false;
  bool has_ended_ = false;
};

}  // namespace plica
