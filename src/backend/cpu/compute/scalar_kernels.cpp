// The operations that gain nothing from an instruction set, compiled once.
#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/kernels.h"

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
  if (formulas::is_vectorised(operation, from)) return vector_kernel(operation, from);
  return formulas::choose<StepKernel, false, Maker>(operation, from);
}

}  // namespace plica::cpu
