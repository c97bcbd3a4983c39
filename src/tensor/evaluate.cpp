#include "tensor/evaluate.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/plain_copy.h"
#include "backend/cpu/tuning.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "layout/reach.h"
#include "runtime/execute.h"
#include "tensor/lower.h"
#include "tensor/sources.h"

namespace plica {
namespace {

// Bounds the recursion of lowering and of destruction, and the cost of planning a long loop.
constexpr int kMaxPendingDepth = 32;

// Sizes are compared as floating point, because those of pending work may overflow in bytes.
double bytes_of(Index size, DType dtype) { return static_cast<double>(size) * itemsize(dtype); }

// Announces an evaluation to writers for as long as it lives.
class Announcement {
 public:
  Announcement(SourcesLock& lock, Reading reading)
      : lock_(lock), entry_(lock->readings.insert(lock->readings.end(), std::move(reading))) {}
  Announcement(const Announcement&) = delete;
  Announcement& operator=(const Announcement&) = delete;
  ~Announcement() {
    const bool locked = lock_.owns_lock();
    if (!locked) lock_.lock();
    lock_->readings.erase(entry_);
    lock_->reading_ended.notify_all();
    if (!locked) lock_.unlock();
  }

 private:
  SourcesLock& lock_;
  std::list<Reading>::iterator entry_;
};

bool is_tiny(const Operand& destination, const Operand& value) {
  const auto is_plain = [](const Operand& operand) {
    return operand.layout.depth() == 1 && !operand.parts && !operand.source->pending &&
           &operand.source->backend == &cpu::backend();
  };
  return value.layout.numel() < cpu::tuning().planned_from && destination.dtype == value.dtype &&
         is_plain(destination) && is_plain(value);
}

double extent_bytes(const Operand& operand) {
  const auto [positions, size] = operand.extent();
  return static_cast<double>(positions.size()) * size;
}

double element_bytes(const Operand& operand) {
  return bytes_of(without_broadcast(operand.layout).numel(), operand.dtype);
}

// The values of `operand` in memory of their own: its elements, or the stretch of its source that
// it reads if that is less, as under overlapping windows.
Operand snapshot(const Operand& operand) {
  if (element_bytes(operand) <= extent_bytes(operand)) return strided_copy(operand);
  const auto [positions, size] = operand.extent();
  const DType raw = *std::ranges::find(kDTypes, size, itemsize);
  const Operand stretch =
      strided_copy({operand.source, Layout({positions.size()}, {1}, positions.begin), raw});
  Operand copy = operand;
  copy.source = std::make_shared<Source>(operand.source->backend,
                                         stretch.source->memory.shifted(-positions.begin * size));
  return copy;
}

// Runs `change`, which may unlock, as the only thread that changes `source`, if that is still
// pending.
template <class Change>
void change_pending(Source& source, Change change) {
  SourcesLock lock;
  lock->reading_ended.wait(lock, [&] {
    return std::ranges::find(lock->readings, &source, &Reading::replaces) == lock->readings.end();
  });
  if (!source.pending) return;
  const Announcement announcement(lock, {{}, &source});
  change(lock, *source.pending);
}

// Makes these operands of `reader` independent of the memory in `written`, by the smaller of two
// means.
void detach(Source& reader, const std::vector<std::size_t>& operands, const Footprint& written) {
  bool evaluate = false;
  std::vector<std::pair<std::size_t, Operand>> swapped;
  change_pending(reader, [&](SourcesLock& lock, Pending& work) {
    double bytes = 0;
    for (const std::size_t i : operands) {
      const Operand& operand = work.operands[i];
      if (!footprint_of(operand).overlaps(written)) continue;  // Another writer came first.
      swapped.emplace_back(i, operand);
      bytes += std::min(element_bytes(operand), extent_bytes(operand));
    }
    evaluate = bytes >= bytes_of(work.size, work.dtype);
    if (evaluate) return;
    lock.unlock();
    for (auto& [index, operand] : swapped) operand = snapshot(operand);
    lock.lock();
    for (auto& [index, operand] : swapped) {
      std::swap(work.operands[index], operand);
      work.entries[index] =
          lock->readers.update(work.entries[index], footprint_of(work.operands[index]));
    }
  });
  if (evaluate) materialize(reader);
}

// Whether `source` is pending, and smaller than the snapshots that a write would cost its steps.
bool is_cheaper_to_evaluate(const Source& source, const Footprint& written) {
  const SourcesLock lock;
  if (!source.pending) return false;
  double bytes = 0;
  std::vector<const Pending*> found = {source.pending.get()};
  std::set<const Pending*> seen;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Operand& operand : found[i]->operands) {
      if (const Pending* const below = operand.source->pending.get()) {
        if (seen.insert(below).second) found.push_back(below);
      } else if (footprint_of(operand).overlaps(written)) {
        bytes += std::min(element_bytes(operand), extent_bytes(operand));
      }
    }
  }
  return bytes >= bytes_of(found[0]->size, found[0]->dtype);
}

// Both are memory.
bool is_identical(const Operand& a, const Operand& b) {
  return place_of(*a.source) == place_of(*b.source) && a.dtype == b.dtype && a.parts == b.parts &&
         a.layout == b.layout;
}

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
  const SourcesLock lock;
  return is_tiny(destination, value);
}

void write_unshared(const Operand& destination, const Operand& value) {
  if (value.layout.numel() == 0) return;
  Lowered work;
  SourcesLock lock;
  if (is_tiny(destination, value)) {
    lock.unlock();
    return cpu::copy_views(value.layout.top(), value.source->memory.host(),
                           destination.layout.top(), destination.source->memory.host(),
                           itemsize(value.dtype));
  }
  work = lower(destination, value);
  std::optional<Announcement> announcement;
  if (value.source->pending) announcement.emplace(lock, Reading{std::move(work.read), nullptr});
  lock.unlock();
  execute(destination.source->backend, std::move(work.expression), work.slots);
}

Operand strided_copy(const Operand& operand) {
  Operand distinct = operand;
  distinct.layout = without_broadcast(operand.layout);
  Operand copy = allocate("copy", operand.source->backend, distinct.layout.shape(), operand.dtype);
  write_unshared(copy, distinct);
  copy.layout = copy.layout.expand(operand.layout.shape());
  return copy;
}

void materialize(Source& source) {
  std::unique_ptr<Pending> finished;
  Operand copy{};
  change_pending(source, [&](SourcesLock& lock, const Pending& work) {
    lock.unlock();
    copy = allocate("evaluation", source.backend, {work.size}, work.dtype);
    write_unshared(copy, {source.shared_from_this(), copy.layout, work.dtype});
    lock.lock();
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

void prepare_write(const Operand& destination) {
  materialize(*destination.source);
  const Footprint written = footprint_of(destination);
  struct Found {
    std::shared_ptr<Source> source;  // Null if it is being destroyed.
    std::vector<std::size_t> operands;
  };
  std::map<const Source*, Found> readers;
  {
    const SourcesLock lock;
    for (const Reader& reader : lock->readers.readers_of(written)) {
      Found& found = readers[reader.source];
      if (!found.source) found.source = reader.source->weak_from_this().lock();
      found.operands.push_back(reader.operand);
    }
  }
  for (const auto& [address, found] : readers) {
    if (found.source) detach(*found.source, found.operands, written);
  }

  // Evaluations that began before their sources were detached still read the old memory.
  SourcesLock lock;
  lock->reading_ended.wait(lock, [&] {
    return std::ranges::none_of(lock->readings, [&](const Reading& reading) {
      return std::ranges::any_of(reading.footprints,
                                 [&](const Footprint& read) { return read.overlaps(written); });
    });
  });
}

Operand prepare_write(const Operand& destination, Operand value) {
  materialize(*destination.source);
  const Footprint written = footprint_of(destination);
  // One fused pass then spares each of its steps a pass of its own.
  if (is_cheaper_to_evaluate(*value.source, written) && !is_part_of_pending(value))
    materialize(*value.source);
  prepare_write(destination);
  // Pending work no longer reads the destination, so only memory can overlap it.
  const bool overlaps = memory_of(*value.source) && footprint_of(value).overlaps(written);
  return overlaps && !is_identical(value, destination) ? snapshot(value) : std::move(value);
}

void write(const Operand& destination, const Operand& value) {
  if (destination.layout.numel() == 0) return;
  const Operand safe = prepare_write(destination, value);
  if (!memory_of(*safe.source) || !is_identical(safe, destination))
    write_unshared(destination, safe);
}

std::shared_ptr<Source> defer(Pending work) {
  const auto depth_of = [](const Operand& operand) {
    const SourcesLock lock;
    return operand.source->pending ? operand.source->pending->depth : 0;
  };
  for (Operand& operand : work.operands) {
    if (depth_of(operand) >= kMaxPendingDepth) {
      // All of a source becomes memory for its other readers too.
      is_part_of_pending(operand) ? void(operand = snapshot(operand))
                                  : materialize(*operand.source);
    }
    work.depth = std::max(work.depth, depth_of(operand) + 1);
  }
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
  }
  return source;
}

std::optional<Buffer> memory_of(const Source& source) {
  const SourcesLock lock;
  if (source.pending) return std::nullopt;
  return source.memory;
}

bool is_part_of_pending(const Operand& operand) {
  const SourcesLock lock;
  const Pending* work = operand.source->pending.get();
  return work != nullptr && element_bytes(operand) < bytes_of(work->size, work->dtype);
}

}  // namespace plica
