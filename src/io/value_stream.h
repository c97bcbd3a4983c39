// The row-major bytes of a tensor of any size and on any device, made within a workspace.
#pragma once

#include <optional>
#include <span>

#include "runtime/blocks/plan_stream.h"
#include "schedule/evaluation.h"

namespace plica::io {

class ValueStream {
 public:
  // Without a file to go to, the bytes are handed out.
  ValueStream(const Tensor& tensor, Workspace& workspace, Buffer to = {});

  // The next bytes, which are valid until the next call. There are none at the end, and a stream to
  // a file goes there at once.
  std::span<const std::byte> next();

 private:
  std::span<const std::byte> next_from_device(const Tensor& dense);

  Workspace& workspace_;
  Buffer to_;

  std::optional<Evaluation> evaluation_;
  std::optional<PlanStream> stream_;

  // For a tensor on another device.
  std::optional<Tensor> dense_;
  Index done_ = 0;
};

}  // namespace plica::io
