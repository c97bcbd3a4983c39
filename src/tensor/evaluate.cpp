#include "tensor/evaluate.h"

#include <algorithm>
#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/plain_copy.h"
#include "backend/cpu/tuning.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "layout/reach.h"
#include "runtime/execute.h"
#include "tensor/announcement.h"
#include "tensor/demand.h"
#include "tensor/evaluation.h"
#include "tensor/fuse.h"

namespace plica {
namespace {

// Bounds the recursion of lowering and of destruction, and the cost of planning a long loop.
constexpr int kMaxPendingDepth = 32;

}  // namespace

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
  const SourcesLock lock;
  const auto is_plain = [](const Operand& operand) {
    return operand.layout.depth() == 1 && !operand.parts && !operand.source->pending &&
           operand.source->memory.file == nullptr && &operand.source->backend == &cpu::backend();
  };
  return is_plain(destination) && is_plain(value);
}

void write_unshared(const Operand& destination, const Operand& value, Destination state) {
  if (value.layout.numel() == 0) return;
  if (is_tiny_copy(destination, value)) {
    return cpu::copy_views(value.layout.top(), value.source->memory.host(),
                           destination.layout.top(), destination.source->memory.host(),
                           itemsize(value.dtype));
  }
  Evaluation evaluation(destination, value);
  execute(destination.source->backend, std::move(evaluation.work.expression), evaluation.work.slots,
          state);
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

void materialize(Source& source) {
  std::unique_ptr<Pending> finished;
  Operand copy{};
  change_pending(source, [&](SourcesLock& lock) {
    const Pending& work = *source.pending;
    const auto [size, dtype] = std::pair(work.size, work.dtype);
    lock.unlock();
    copy = allocate("evaluation", source.backend, {size}, dtype);
    write_unshared(copy, {source.shared_from_this(), copy.layout, dtype});
    lock.lock();
    if (!source.pending) return;
    const std::vector<Reader> readers = lock->readers.readers_of(source);
    for (const ReaderIndex::Entry& entry : work.entries) lock->readers.erase(entry);
    source.memory = copy.source->memory;
    finished = std::move(source.pending);
    for (const Reader& reader : readers) {
      Pending& other = *reader.source->pending;
      ReaderIndex::Entry& entry = other.entries[reader.operand];
      entry = lock->readers.update(entry, footprint_of(other.operands[reader.operand]));
    }
  });
}

Operand copy_of_part(const Operand& operand) {
  std::vector<std::shared_ptr<Source>> shared;
  if (operand.layout.numel() > 0) {
    const SourcesLock lock;
    const Demand demand = demand_of(operand);
    const auto is_partly_read = [](const auto& entry) {
      return entry.second.size() < entry.first->pending->size;
    };
    for (const auto& entry : std::ranges::any_of(demand, is_partly_read) ? demand : Demand()) {
      const Pending& work = *entry.first->pending;
      if ((work.is_small_reduction() && !is_partly_read(entry)) ||
          std::holds_alternative<Scan>(work.recipe)) {
        shared.push_back(const_cast<Source*>(entry.first)->shared_from_this());
      }
    }
  }
  for (const auto& source : shared) materialize(*source);
  return strided_copy(operand);
}

std::shared_ptr<Source> defer(Pending work) {
  const auto depth_of = [](const Operand& operand) {
    const SourcesLock lock;
    return operand.source->pending ? operand.source->pending->depth : 0;
  };
  for (Operand& operand : work.operands) {
    if (depth_of(operand) >= kMaxPendingDepth && is_part_of_pending(operand))
      operand = snapshot(operand);
    // All of a source becomes memory for its other readers too.
    if (depth_of(operand) >= kMaxPendingDepth) materialize(*operand.source);
    work.depth = std::max(work.depth, depth_of(operand) + 1);
  }
  const Fuse scope;
  work.entries.reserve(work.operands.size());
  auto source = std::make_shared<Source>(work.operands[0].source->backend, Buffer());
  source->pending = std::make_unique<Pending>(std::move(work));

  Pending& pending = *source->pending;
  pending.unit = itemsize(pending.dtype);
  const SourcesLock lock;
  for (std::size_t i = 0; i < pending.operands.size(); ++i) {
    const Operand& operand = pending.operands[i];
    pending.entries.push_back(lock->readers.add({source.get(), i, footprint_of(operand)}));
    if (pending.is_move()) {
      pending.unit = std::min(pending.unit, common_unit(operand));
    }
    const Source& read = *operand.source;
    pending.may_be_exposed |= read.pending ? read.pending->may_be_exposed : read.is_exposed();
    pending.reads_file |= read.pending ? read.pending->reads_file : read.memory.file != nullptr;
  }
  if (pending.may_be_exposed) settle_later(source);
  return source;
}

std::optional<Buffer> memory_of(const Source& source) {
  const SourcesLock lock;
  if (source.pending || source.memory.file != nullptr) return std::nullopt;
  return source.memory;
}

bool is_file(const Source& source) {
  const SourcesLock lock;
  return source.memory.file != nullptr;
}

bool is_part_of_pending(const Operand& operand) {
  const SourcesLock lock;
  const Pending* work = operand.source->pending.get();
  return work != nullptr && operand.element_bytes() < work->bytes();
}

}  // namespace plica
