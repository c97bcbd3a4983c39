// The choice of a step's kernel, and those that gain nothing from an instruction set.
#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/kernels.h"
#include "plan/program.h"

namespace plica::cpu {
namespace {

template <plan::Operation kOperation, class T>
void scalar_loop(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* to,
                 Index count) {
  formulas::evaluate_all<kOperation, T>(a, b, c, to, count);
}

struct Maker {
  template <plan::Operation kOperation, class T>
  static StepKernel make() {
    return scalar_loop<kOperation, T>;
  }
};

}  // namespace

StepKernel step_kernel(plan::Operation operation, DType from, DType to) {
  if (operation == plan::Operation::cast) return cast_kernel(from, to);
  if (formulas::is_vectorised(operation, from)) return loop_kernel(operation, from);
  const StepKernel kernel = (is_whole(from) ? division_kernel : math_kernel)(operation, from);
  if (kernel != nullptr) return kernel;
  return formulas::choose<StepKernel, false, Maker>(operation, from);
}

void convert_elements(DType from_type, const std::byte* from, DType to_type, std::byte* to,
                      Index count) {
  const DType hop = plan::next_hop(from_type, to_type);
  const StepKernel kernel = cast_kernel(from_type, hop);
  if (hop == to_type) return kernel(from, nullptr, nullptr, to, count);
  constexpr Index kBatch = 256;
  std::array<std::byte, kBatch * itemsize(float64)> between;
  for (Index done = 0; done < count; done += kBatch) {
    const Index some = std::min(kBatch, count - done);
    kernel(from + done * itemsize(from_type), nullptr, nullptr, between.data(), some);
    convert_elements(hop, between.data(), to_type, to + done * itemsize(to_type), some);
  }
}

}  // namespace plica::cpu
