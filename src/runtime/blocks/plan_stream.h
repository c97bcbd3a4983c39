// An expression that is evaluated in blocks, from and to files or memory, within a workspace.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/blocks/pass_stream.h"

namespace plica {

// Files are read block by block, and scratch memory that does not fit the workspace is a temporary
// file. Slot 0 is the destination. Unless that is memory it is row-major, and if it is no file
// either, its bytes are handed out.
class PlanStream {
 public:
  // `slots` must outlive this.
  PlanStream(Backend& host, plan::Expression expression, std::vector<Buffer>& slots,
             Workspace& workspace);

  // The next bytes, which are valid until the next call. There are none at the end, and a stream
  // with a destination goes there at once.
  std::span<const std::byte> next();

  // Stops using what the slots point to now, so that they may be moved.
  void let_go_of_slots();

 private:
  void end_with_copy();
  void place_scratch(const plan::Pass& pass);
  void report(double work);

  Backend& host_;
  std::vector<Buffer>& slots_;
  Workspace& workspace_;
  plan::Plan plan_;
  Index bytes_ = 0;
  Index reported_ = 0;
  double work_ = 0;
  double work_done_ = 0;

  Index scratch_used_ = 0;
  std::size_t pass_ = 0;
  std::optional<PassStream> stream_;
  std::span<const std::byte> left_;  // Made, but not yet handed out.
  std::vector<std::byte> kept_;      // A copy of those, if they lay in a slot that has moved.
};

}  // namespace plica
