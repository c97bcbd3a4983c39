// Compiles loops over the cheap formulas once per instruction set.
#include "backend/cpu/compute/formulas.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/compute/loop_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plica::cpu::HWY_NAMESPACE {

template <plan::Operation kOperation, class T>
void vector_loop(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* to,
                 Index count) {
  formulas::evaluate_all<kOperation, T>(a, b, c, to, count);
}

struct Maker {
  template <plan::Operation kOperation, class T>
  static StepKernel make() {
    return vector_loop<kOperation, T>;
  }
};

StepKernel select_loop_kernel(plan::Operation operation, DType type) {
  return formulas::choose<StepKernel, true, Maker>(operation, type);
}

}  // namespace plica::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plica::cpu {

HWY_EXPORT(select_loop_kernel);

StepKernel loop_kernel(plan::Operation operation, DType type) {
  return HWY_DYNAMIC_DISPATCH(select_loop_kernel)(operation, type);
}

}  // namespace plica::cpu
#endif
