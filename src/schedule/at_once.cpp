#include "schedule/at_once.h"

#include <algorithm>
#include <array>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/move/plain_copy.h"
#include "backend/cpu/tuning.h"
#include "graph/lock.h"
#include "schedule/evaluate.h"

namespace plica {

std::optional<Operand> compute_at_once(plan::Operation operation, DType type,
                                       std::span<const Operand> operands) {
  constexpr Index kMostBytes = 4096;
  const Index count = operands[0].layout.numel();
  const Index size = itemsize(type);
  if (count >= cpu::tuning().planned_from || count == 0 || count * size > kMostBytes ||
      is_small_float(type) || &operands[0].source->backend != &cpu::backend()) {
    return std::nullopt;
  }
  const auto is_repeated = [](const Operand& each) { return each.extent().positions.size() == 1; };
  for (const Operand& operand : operands) {
    const bool is_condition = operands.size() == 3 && &operand == operands.data();
    if (operand.dtype != (is_condition ? bool_ : type) || !operand.is_strided() ||
        (!operand.layout.top().is_contiguous() && !is_repeated(operand))) {
      return std::nullopt;
    }
  }
  {
    const GraphLock lock;
    if (!std::ranges::all_of(operands,
                             [](const Operand& each) { return each.source->memory.base; }))
      return std::nullopt;
  }
  std::array<std::array<std::byte, kMostBytes>, 3> spread;
  std::array<const std::byte*, 3> values{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    values[i] = operands[i].source->memory.host() + operands[i].origin();
    if (operands[i].layout.top().is_contiguous()) continue;
    const int each = itemsize(operands[i].dtype);
    cpu::copy_line(values[i], 0, spread[i].data(), each, count, each);
    values[i] = spread[i].data();
  }
  const DType result_type = plan::result_of(operation, type);
  Operand result = allocate(plan::definition(operation).name, cpu::backend(),
                            operands[0].layout.shape(), result_type);
  cpu::step_kernel(operation, type, result_type)(values[0], values[1], values[2],
                                                 result.source->memory.host(), count);
  return result;
}

}  // namespace plica
