// When the outermost scope ends, no pending work may go on reading exposed memory.
#include "schedule/fuse.h"

#include <plica/detail/hooks.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>
#include <vector>

#include "base/thread_state.h"
#include "graph/lock.h"
#include "graph/node.h"
#include "runtime/interrupts.h"
#include "schedule/detach.h"

namespace plica {
namespace {

struct Scope {
  int depth = 0;
  int exceptions = 0;                       // Those under way when it began.
  std::vector<std::weak_ptr<Source>> made;  // In that order.
};

using Readers = std::vector<std::weak_ptr<Source>>;

bool is_exposed(const Operand& operand) { return operand.source->is_exposed(); }

// The nodes, with those under them that another thread made in a scope that is still open.
Readers with_those_below(const Readers& made) {
  std::vector<std::shared_ptr<Source>> found;
  for (const std::weak_ptr<Source>& each : made) {
    if (std::shared_ptr<Source> source = each.lock()) found.push_back(std::move(source));
  }
  const GraphLock lock;
  const Index walk = lock->begin_walk();
  for (const std::shared_ptr<Source>& source : found) {
    if (source->pending) source->walk = walk;
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i]->pending) continue;
    for (const Operand& operand : found[i]->pending->operands) {
      Source& read = *operand.source;
      if (read.pending && read.pending->below.has_exposed && std::exchange(read.walk, walk) != walk)
        found.push_back(operand.source);
    }
  }
  std::ranges::sort(found, {}, [](const auto& source) { return source->sequence; });
  return {found.begin(), found.end()};
}

void settle(const Readers& readers) {
  schedule::detach(readers, is_exposed);
  for (const std::weak_ptr<Source>& each : readers) {
    const std::shared_ptr<Source> source = each.lock();
    const GraphLock lock;
    if (source && source->pending) source->pending->look_below();
  }
}

void give_up(const std::vector<std::weak_ptr<Source>>& made) {
  for (const std::weak_ptr<Source>& each : made) {
    const auto source = each.lock();
    if (!source) continue;
    schedule::replace_operands(*source, is_exposed, [](Operand operand) {
      operand.source = std::make_shared<Source>(operand.source->backend, Buffer());
      operand.source->is_lost = true;
      return operand;
    });
  }
}

// Operations open scopes of their own, and a signal handler that runs inside one promised nothing.
class Suspension {
 public:
  Suspension() { std::swap(outer_, ThreadState<Scope>::get()); }
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  // The handler may have left a scope open, or have ended an outer one.
  ~Suspension() {
    Scope& scope = ThreadState<Scope>::get();
    outer_.depth += scope.depth;
    outer_.made.insert(outer_.made.end(), scope.made.begin(), scope.made.end());
    scope = std::move(outer_);
  }

 private:
  Scope outer_;
};

std::atomic<void (*)()> program_check = nullptr;

}  // namespace

void detail::set_interrupt_check(void (*check)()) {
  program_check = check;
  call_in_pauses([] {
    const Suspension suspension;
    if (void (*const current)() = program_check) current();
  });
}

void settle_later(const std::shared_ptr<Source>& source) {
  std::vector<std::weak_ptr<Source>>& made = ThreadState<Scope>::get().made;
  if (made.size() == made.capacity()) {
    std::erase_if(made, [](const std::weak_ptr<Source>& each) { return each.expired(); });
    made.reserve(2 * made.size());
  }
  made.push_back(source);
}

Fuse::Fuse() {
  Scope& scope = ThreadState<Scope>::get();
  if (scope.depth++ == 0) scope.exceptions = std::uncaught_exceptions();
}

Fuse::~Fuse() noexcept(false) {
  Scope& scope = ThreadState<Scope>::get();
  if (--scope.depth > 0 || scope.made.empty()) return;
  const bool is_unwinding = std::uncaught_exceptions() > scope.exceptions;
  const std::vector<std::weak_ptr<Source>> made = std::exchange(scope.made, {});
  try {
    settle(with_those_below(made));
  } catch (...) {
    give_up(made);
    if (!is_unwinding) throw;
  }
}

}  // namespace plica
