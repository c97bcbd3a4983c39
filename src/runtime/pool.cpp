#include "runtime/pool.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "base/checked.h"
#include "base/process_state.h"
#include "base/thread_state.h"
#include "runtime/environment.h"

namespace plica {
namespace {

constexpr Index kSmallestBlock = 256;
// Finding a block takes a walk over the idle ones.
constexpr std::size_t kMostIdle = 2048;
constexpr std::size_t kMostNear = 16;
// The C library's allocator reuses smaller blocks well enough. A few larger ones make it give pages
// back to the system, which a loop then faults in again.
constexpr Index kSmallestShared = Index{32} << 10;

struct AllPools {
  std::mutex mutex;
};

std::unique_lock<std::mutex> lock_pools() {
  return std::unique_lock(ProcessState<AllPools>::get().mutex);
}

// Sizes are rounded up by at most an eighth, so that similar requests share buffers.
Index size_class(Index bytes) {
  return round_up(bytes, std::max(power_up_to(bytes) / 8, kSmallestBlock));
}

}  // namespace

// A buffer in use, which goes to the pool when its last user lets go.
struct Pool::Loan {
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (!held.empty() && held.front().memory != nullptr) held.front().pool.keep(held);
  }

  Blocks held;
};

struct Pool::Near {
  // Holds it, unless another thread does. Only `Pool::empty` ever comes from another.
  class Hold {
   public:
    explicit Hold(Near* near)
        : near_(near != nullptr && !near->is_held.exchange(true) ? near : nullptr) {}
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (near_ != nullptr) near_->is_held.store(false, std::memory_order_release);
    }
    explicit operator bool() const { return near_ != nullptr; }
    Near* operator->() const { return near_; }

   private:
    Near* near_;
  };

  Near() {
    const auto lock = lock_pools();
    next = std::exchange(first, this);
  }
  Near(const Near&) = delete;
  Near& operator=(const Near&) = delete;
  ~Near() {
    const auto lock = lock_pools();
    Near** link = &first;
    while (*link != this) link = &(*link)->next;
    *link = next;
  }

  static inline Near* first = nullptr;  // The list of all needs the pools' lock.
  Near* next;
  std::atomic<bool> is_held = false;
  Blocks idle;  // The most recently freed first.
  Index bytes = 0;
};

Buffer Pool::take(Index bytes) {
  if (bytes > largest()) return {};
  bytes = std::min(size_class(bytes), largest());
  auto loan = std::make_shared<Loan>();
  reuse(bytes, loan->held);
  if (loan->held.empty()) {
    Block& fresh = loan->held.emplace_back(*this, bytes);
    fresh.memory = obtain(bytes);
    if (fresh.memory == nullptr) {
      empty();
      fresh.memory = obtain(bytes);
    }
  }
  void* const memory = loan->held.front().memory;
  return {memory, 0, std::move(loan)};
}

void Pool::reuse(Index bytes, Blocks& into) {
  if (cap_ < 0) {
    const std::optional<Index> chosen = environment_number("PLICA_POOL_MB", 0, Index{1} << 30);
    cap_ = chosen ? *chosen << 20 : default_cap();
  }
  if (bytes < kNearBytes && keeps_near()) {
    if (const Near::Hold near{&ThreadState<Near>::get()}) {
      const auto own = std::ranges::find(near->idle, bytes, &Block::bytes);
      if (own != near->idle.end()) {
        near->bytes -= bytes;
        return into.splice(into.end(), near->idle, own);
      }
    }
    if (bytes < kSmallestShared) return;
  }
  const auto lock = lock_pools();
  const auto found = std::ranges::find(idle_, bytes, &Block::bytes);
  if (found == idle_.end()) return;
  idle_bytes_ -= bytes;
  into.splice(into.end(), idle_, found);
}

void Pool::keep(Blocks& held) {
  const Near::Hold near{held.front().bytes < kNearBytes && keeps_near() ? ThreadState<Near>::find()
                                                                        : nullptr};
  if (!near) return keep_for_all(held);
  near->bytes += held.front().bytes;
  near->idle.splice(near->idle.begin(), held);
  while (near->bytes > std::min<Index>(2 * kNearBytes, cap_) || near->idle.size() > kMostNear) {
    Blocks oldest;
    oldest.splice(oldest.end(), near->idle, std::prev(near->idle.end()));
    near->bytes -= oldest.front().bytes;
    keep_for_all(oldest);
  }
}

// Leaves in `held` what does not fit.
void Pool::keep_for_all(Blocks& held) {
  if (held.front().bytes < kSmallestShared && keeps_near()) return;
  const auto lock = lock_pools();
  if (held.front().bytes > cap_) return;
  idle_bytes_ += held.front().bytes;
  idle_.splice(idle_.begin(), held);
  while (idle_bytes_ > cap_ || idle_.size() > kMostIdle) {
    idle_bytes_ -= idle_.back().bytes;
    held.splice(held.end(), idle_, std::prev(idle_.end()));
  }
}

void Pool::empty() {
  Blocks unused;
  const auto lock = lock_pools();
  unused.swap(idle_);
  idle_bytes_ = 0;
  for (Near* each = Near::first; each != nullptr && keeps_near(); each = each->next) {
    if (const Near::Hold near{each}) {
      unused.splice(unused.end(), near->idle);
      near->bytes = 0;
    }
  }
}

Index Pool::idle_bytes() const {
  const auto lock = lock_pools();
  Index bytes = idle_bytes_;
  for (Near* each = Near::first; each != nullptr && keeps_near(); each = each->next) {
    if (const Near::Hold near{each}) bytes += near->bytes;
  }
  return bytes;
}

}  // namespace plica
