#include "tensor/writes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "tensor/announcement.h"
#include "tensor/evaluate.h"
#include "tensor/evaluation.h"

namespace plica {
namespace {

// Makes these operands of `reader` independent of the memory in `written`, by the smaller of two
// means.
void detach(Source& reader, const std::vector<std::size_t>& operands, const Footprint& written) {
  bool evaluate = false;
  std::vector<std::pair<std::size_t, Operand>> swapped;
  change_pending(reader, [&](SourcesLock& lock) {
    Pending& work = *reader.pending;
    double bytes = 0;
    for (const std::size_t i : operands) {
      const Operand& operand = work.operands[i];
      if (!footprint_of(operand).overlaps(written)) continue;  // Another writer came first.
      swapped.emplace_back(i, operand);
      bytes += operand.snapshot_bytes();
    }
    evaluate = bytes >= work.bytes() && !work.reads_file;
    if (evaluate) return;
    lock.unlock();
    for (auto& [index, operand] : swapped) operand = snapshot(operand);
    lock.lock();
    if (!reader.pending) return;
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
        bytes += operand.snapshot_bytes();
      }
    }
  }
  return bytes >= found[0]->bytes();
}

// The reductions that read `written` by way of other pending work. They are small, and once they
// are memory that work is often gone, so that the write need not keep anything for it.
std::vector<std::shared_ptr<Source>> reductions_over(const Footprint& written) {
  std::vector<std::shared_ptr<Source>> reductions;
  const SourcesLock lock;
  std::vector<Reader> readers = lock->readers.readers_of(written);
  std::set<const Source*> seen;
  for (std::size_t i = 0; i < readers.size(); ++i) {
    Source& source = *readers[i].source;
    if (!seen.insert(&source).second) continue;
    const Pending& work = *source.pending;
    if (!std::holds_alternative<Reduction>(work.recipe)) {
      std::ranges::copy(lock->readers.readers_of(source), std::back_inserter(readers));
    } else if (work.is_small_reduction() && !work.reads_file) {
      reductions.push_back(source.weak_from_this().lock());
    }
  }
  return reductions;
}

// Both are memory.
bool is_identical(const Operand& a, const Operand& b) {
  return place_of(*a.source) == place_of(*b.source) && a.dtype == b.dtype && a.parts == b.parts &&
         a.layout == b.layout;
}

}  // namespace

void prepare_write(const Operand& destination) {
  materialize(*destination.source);
  const Footprint written = footprint_of(destination);
  for (const auto& reduction : reductions_over(written)) {
    if (reduction) materialize(*reduction);
  }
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
  Evaluation::make_way_for(written);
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
  if (!memory_of(*safe.source) || !is_identical(safe, destination)) overwrite(destination, safe);
}

}  // namespace plica
