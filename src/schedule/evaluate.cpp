#include "schedule/evaluate.h"

#include <algorithm>
#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/move/plain_copy.h"
#include "backend/cpu/tuning.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "layout/reach.h"
#include "schedule/deep_views.h"
#include "schedule/evaluation.h"
#include "schedule/recent.h"

namespace plica {

Operand allocate(const char* operation, Backend& backend, const Shape& shape, DType dtype,
                 Order order) {
  Index bytes = 0;
  if (__builtin_mul_overflow(checked_numel(operation, shape), itemsize(dtype), &bytes)) {
    fail<OverflowError>("{}: the bytes of {} {} overflow 64 bits", operation, name(dtype),
                        to_string(shape));
  }
  try {
    return {std::make_shared<Source>(backend, backend.allocate(bytes)), Layout(shape, order),
            dtype};
  } catch (const MemoryError& error) {
    fail<MemoryError>("{} of {} {}: {}", operation, name(dtype), to_string(shape), error.what());
  }
}

bool is_tiny_copy(const Operand& destination, const Operand& value) {
  if (value.layout.numel() >= cpu::tuning().planned_from || destination.dtype != value.dtype)
    return false;
  return destination.is_strided() && value.is_strided() && value.source->is_memory &&
         !destination.source->is_file && &value.source->backend == &cpu::backend();
}

void write_unshared(const Operand& destination, const Operand& value, Destination state) {
  if (value.layout.numel() == 0) return;
  if (is_tiny_copy(destination, value)) {
    return cpu::copy_views(value.layout.top(), value.source->memory.host(),
                           destination.layout.top(), destination.source->memory.host(),
                           itemsize(value.dtype));
  }
  if (const std::optional<Operand> same = schedule::through_table(value))
    return write_unshared(destination, *same, state);
  schedule::finish_loop({&value.source, 1});
  Evaluation({&destination, &value}, Evaluation::Purpose::kRun).run(state);
}

Operand strided_copy(const Operand& operand) {
  Operand distinct = operand;
  distinct.layout = without_broadcast(operand.layout);
  Operand copy = allocate("copy", operand.source->backend, distinct.layout.shape(), operand.dtype);
  write_unshared(copy, distinct);
  copy.layout = copy.layout.expand(operand.layout.shape());
  return copy;
}

Operand snapshot(const Operand& operand) {
  if (operand.element_bytes() <= operand.extent_bytes()) return strided_copy(operand);
  const auto [positions, size] = operand.extent();
  const DType raw = *std::ranges::find(kDTypes, size, itemsize);
  const Operand stretch =
      strided_copy({operand.source, Layout({positions.size()}, {1}, positions.begin), raw});
  Operand copy = operand;
  copy.source = std::make_shared<Source>(operand.source->backend,
                                         stretch.source->memory.shifted(-positions.begin * size));
  return copy;
}

void materialize(std::vector<std::shared_ptr<Source>> sources) {
  schedule::finish_loop(sources);
  evaluate_together(std::move(sources), Evaluation::Purpose::kRun);
}

void materialize(Source& source) {
  if (!source.is_memory) materialize({source.shared_from_this()});
}

std::optional<Buffer> memory_of(const Source& source) {
  const GraphLock lock;
  if (source.pending || source.memory.file != nullptr) return std::nullopt;
  return source.memory;
}

bool is_part_of_huge(const Operand& operand) {
  if (operand.source->is_memory) return false;
  const GraphLock lock;
  const Node* work = operand.source->pending.get();
  return work != nullptr && operand.element_bytes() < work->bytes() &&
         schedule::is_too_large(*work);
}

}  // namespace plica
