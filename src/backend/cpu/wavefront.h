// Runs several passes together, each a little behind those that it reads, so that what one writes
// is still in the cache for the next. A stencil's halo only lengthens the lag.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/cpu/task_graph.h"
#include "plan/buffers.h"

namespace plica::cpu {

class Wavefront {
 public:
  // Whether the plan gains by it, and needs little more memory so.
  static bool suits(const plan::Plan& plan, const plan::Buffers& buffers);

  Wavefront(std::span<const std::unique_ptr<Job>> jobs, plan::Buffers buffers);

  Index tasks() const { return std::ssize(tasks_); }
  const std::vector<int>& homes() const { return buffers_.homes; }

  // Slots without memory get it. No input may overlap an output.
  void run(std::span<Buffer> slots) const;

 private:
  std::span<const std::unique_ptr<Job>> jobs_;
  plan::Buffers buffers_;
  std::vector<Task> tasks_;
  Index scratch_bytes_ = 0;
};

}  // namespace plica::cpu
