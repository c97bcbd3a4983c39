// The row-major bytes of a tensor of any size, made within a workspace.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "io/stream/pass_stream.h"
#include "tensor/evaluation.h"

namespace plica::io {

// The tensor is planned as for a copy. Its files are then read block by block, and scratch memory
// that does not fit the workspace is a temporary file.
class ValueStream {
 public:
  // Without a file to go to, the bytes are handed out.
  ValueStream(const Tensor& tensor, Workspace& workspace, Backing to = {});

  // The next bytes, which are valid until the next call. There are none at the end, and a stream to
  // a file goes there at once.
  std::span<const std::byte> next();

 private:
  std::span<const std::byte> next_from_device();
  void end_with_copy();
  void place_scratch(const plan::Pass& pass);
  void report(double work);

  Tensor tensor_;
  Workspace& workspace_;
  Backing to_;
  Index bytes_;
  Index reported_ = 0;
  double work_ = 0;
  double work_done_ = 0;

  std::optional<Evaluation> evaluation_;
  plan::Plan plan_;
  std::vector<Place> places_;
  std::vector<std::shared_ptr<File>> temporaries_;  // By slot.
  Index scratch_used_ = 0;
  std::size_t pass_ = 0;
  std::optional<PassStream> stream_;
  std::span<const std::byte> left_;  // Made, but not yet handed out.
};

}  // namespace plica::io
