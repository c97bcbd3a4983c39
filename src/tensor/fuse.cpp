// When the outermost scope ends, no pending work may go on reading exposed memory.
#include "tensor/fuse.h"

#include <exception>
#include <limits>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "tensor/announcement.h"
#include "tensor/evaluate.h"
#include "tensor/lower.h"

namespace plica {
namespace {

struct Scope {
  int depth = 0;
  int exceptions = 0;                       // Those under way when it began.
  std::vector<std::weak_ptr<Source>> made;  // In that order.
};
thread_local Scope current_scope;

// Makes a source independent of exposed memory in the way that writes the fewest bytes: each piece
// of work under it is computed, or else its operands are seen to.
class Settlement {
 public:
  void settle(Source& source) {
    SourcesLock lock;
    if (!source.pending || !source.pending->may_be_exposed) return;
    const Pending& work = *source.pending;
    const bool computes = own_bytes(work) <= operand_bytes(work);
    const std::vector<Operand> operands = work.operands;
    lock.unlock();
    if (computes) return materialize(source);
    for (const Operand& operand : operands) settle(*operand.source);
    replace_exposed(source, [&](const Operand& operand) { return shared_snapshot(operand); });
  }

  template <class Replace>
  static void replace_exposed(Source& source, Replace replace) {
    std::vector<Operand> operands;
    change_pending(source, [&](SourcesLock& lock) {
      operands = source.pending->operands;
      lock.unlock();
      for (Operand& operand : operands) {
        if (operand.source->is_exposed()) operand = replace(operand);
      }
      lock.lock();
      if (!source.pending) return;
      Pending& work = *source.pending;
      work.operands.swap(operands);
      for (std::size_t i = 0; i < operands.size(); ++i)
        work.entries[i] = lock->readers.update(work.entries[i], footprint_of(work.operands[i]));
      work.may_be_exposed = false;
    });
  }

 private:
  // Work on an opened file stays pending.
  static double own_bytes(const Pending& work) {
    return work.reads_file ? std::numeric_limits<double>::infinity() : work.bytes();
  }

  double operand_bytes(const Pending& work) {
    double bytes = 0;
    const Source* last = nullptr;
    for (const Operand& operand : work.operands) {
      const Pending* const below = operand.source->pending.get();
      if (below == nullptr && operand.source->is_exposed()) bytes += operand.snapshot_bytes();
      if (below == nullptr || !below->may_be_exposed) continue;
      if (std::exchange(last, operand.source.get()) == operand.source.get()) continue;
      const std::weak_ptr<Source> key = operand.source;
      if (!least_.contains(key)) least_[key] = std::min(own_bytes(*below), operand_bytes(*below));
      bytes += least_[key];
    }
    return bytes;
  }

  Operand shared_snapshot(const Operand& operand) {
    auto& [original, copy] = snapshots_[operand.source.get()];
    if (!copy.source || original.dtype != operand.dtype || original.parts != operand.parts ||
        original.layout != operand.layout) {
      copy = snapshot(operand);
      original = operand;
    }
    return copy;
  }

  std::map<std::weak_ptr<Source>, double, std::owner_less<>> least_;
  std::map<const Source*, std::pair<Operand, Operand>> snapshots_;  // The latest of each.
};

// Results with a handle come first, oldest first, so that later ones build on them. Most other work
// has gone by then.
void settle_all(const std::vector<std::weak_ptr<Source>>& made) {
  Settlement settlement;
  for (const std::weak_ptr<Source>& each : made) {
    if (const auto source = each.lock(); source && source->handles > 0) settlement.settle(*source);
  }
  for (const std::weak_ptr<Source>& each : made | std::views::reverse) {
    if (const auto source = each.lock()) settlement.settle(*source);
  }
}

void give_up(const std::vector<std::weak_ptr<Source>>& made) {
  for (const std::weak_ptr<Source>& each : made) {
    const auto source = each.lock();
    if (!source) continue;
    Settlement::replace_exposed(*source, [](Operand operand) {
      operand.source = std::make_shared<Source>(operand.source->backend, Buffer());
      operand.source->is_lost = true;
      return operand;
    });
  }
}

}  // namespace

void settle_later(const std::shared_ptr<Source>& source) {
  std::vector<std::weak_ptr<Source>>& made = current_scope.made;
  if (made.size() == made.capacity()) {
    std::erase_if(made, [](const std::weak_ptr<Source>& each) { return each.expired(); });
    made.reserve(2 * made.size());
  }
  made.push_back(source);
}

Fuse::Fuse() {
  if (current_scope.depth++ == 0) current_scope.exceptions = std::uncaught_exceptions();
}

Fuse::~Fuse() noexcept(false) {
  if (--current_scope.depth > 0 || current_scope.made.empty()) return;
  const bool is_unwinding = std::uncaught_exceptions() > current_scope.exceptions;
  const std::vector<std::weak_ptr<Source>> made = std::exchange(current_scope.made, {});
  try {
    settle_all(made);
  } catch (...) {
    give_up(made);
    if (!is_unwinding) throw;
  }
}

}  // namespace plica
