#include "schedule/writes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "schedule/detach.h"
#include "schedule/evaluate.h"
#include "schedule/evaluation.h"

namespace plica {
namespace {

// The nodes that read `written`, themselves or through others, oldest first.
std::vector<std::weak_ptr<Source>> readers_above(const Footprint& written) {
  const GraphLock lock;
  const ReaderIndex& index = lock->readers();
  const Index walk = lock->begin_walk();
  std::vector<Source*> found;
  const auto add = [&](const std::vector<Reader>& readers) {
    for (const Reader& reader : readers) {
      if (std::exchange(reader.source->walk, walk) != walk) found.push_back(reader.source);
    }
  };
  add(index.readers_of(written));
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (std::size_t i = 0; i < found.size(); ++i) add(index.readers_of(*found[i]));
  std::ranges::sort(found, {}, &Source::sequence);
  std::vector<std::weak_ptr<Source>> readers;
  readers.reserve(found.size());
  for (Source* const source : found) readers.push_back(source->weak_from_this());
  return readers;
}

// Both are memory.
bool is_identical(const Operand& a, const Operand& b) {
  return place_of(*a.source) == place_of(*b.source) && a.dtype == b.dtype && a.parts == b.parts &&
         a.layout == b.layout;
}

// Whether it does much work for few elements, so that going through memory costs next to nothing.
bool takes_long(const Operand& value) {
  constexpr double kLongWork = 1 << 26;  // In additions.
  constexpr double kWorkForEach = 256;
  const GraphLock lock;
  const Node* const node = value.source->pending.get();
  return node != nullptr &&
         node->below.most_work >=
             std::max(kLongWork, kWorkForEach * value.element_bytes() / itemsize(value.dtype));
}

}  // namespace

void prepare_write(const Operand& destination) {
  materialize(*destination.source);
  const Footprint written = footprint_of(destination);
  if (const auto readers = readers_above(written); !readers.empty()) {
    schedule::detach(readers,
                     [&](const Operand& each) { return footprint_of(each).overlaps(written); });
  }
  // Evaluations that began before their sources were detached still read the old memory.
  Evaluation::make_way_for(written);
}

Operand prepare_write(const Operand& destination, Operand value) {
  prepare_write(destination);
  if (takes_long(value)) return snapshot(value);
  const Footprint written = footprint_of(destination);
  // Pending work no longer reads the destination, so only memory can overlap it.
  const bool overlaps = memory_of(*value.source) && footprint_of(value).overlaps(written);
  return overlaps && !is_identical(value, destination) ? snapshot(value) : std::move(value);
}

void write(const Operand& destination, const Operand& value) {
  if (destination.layout.numel() == 0) return;
  const Writing writing(destination);
  const Operand safe = prepare_write(destination, value);
  if (!memory_of(*safe.source) || !is_identical(safe, destination)) overwrite(destination, safe);
}

}  // namespace plica
