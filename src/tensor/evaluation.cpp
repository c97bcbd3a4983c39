#include "tensor/evaluation.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/host_memory.h"

namespace plica {

Evaluation::Evaluation(const Operand& destination, const Operand& value) {
  work = lower(destination, value);
  announcement_.emplace(lock_, Reading{this, nullptr});
  lock_.unlock();
}

bool Evaluation::reads(const Footprint& written) const {
  return std::ranges::any_of(work.read,
                             [&](const Footprint& each) { return each.overlaps(written); });
}

// Only work on the CPU pauses.
void Evaluation::move_away_from(const Footprint& written) {
  if (before_moving) before_moving();
  for (std::size_t i = 0; i < work.read.size(); ++i) {
    if (!work.read[i].overlaps(written)) continue;
    const Range bytes = work.read[i].bytes;
    const Index lead = reinterpret_cast<std::intptr_t>(work.slots[i].host()) - bytes.begin;
    const Buffer copy = allocate_host(bytes.size());
    std::memcpy(copy.host(), work.slots[i].host() - lead, bytes.size());
    work.slots[i] = copy.shifted(lead);
    const SourcesLock lock;
    work.read[i] = {};
    lock->reading_ended.notify_all();
  }
}

void Evaluation::make_way_for(const Footprint& written) {
  SourcesLock lock;
  while (true) {
    const auto found = std::ranges::find_if(lock->readings, [&](const Reading& each) {
      return each.evaluation != nullptr && each.evaluation->reads(written);
    });
    if (found == lock->readings.end()) return;
    if (found->thread != std::this_thread::get_id()) {
      lock->reading_ended.wait(lock);
      continue;
    }
    Evaluation& paused = *found->evaluation;
    lock.unlock();
    paused.move_away_from(written);
    lock.lock();
  }
}

}  // namespace plica
