#include "runtime/pool.h"

#include <algorithm>
#include <memory>
#include <mutex>

#include "base/checked.h"
#include "base/process_state.h"
#include "runtime/environment.h"

namespace plica {
namespace {

constexpr Index kSmallestBlock = 256;
// Finding a block takes a walk over the idle ones.
constexpr std::size_t kMostIdle = 2048;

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

Buffer Pool::take(Index bytes) {
  if (bytes > largest()) return {};
  bytes = std::min(size_class(bytes), largest());
  const auto loan = std::make_shared<Loan>();
  reuse(bytes, loan->held);
  if (loan->held.empty()) {
    Block& fresh = loan->held.emplace_back(*this, bytes);
    fresh.memory = obtain(bytes);
    if (fresh.memory == nullptr) {
      empty();
      fresh.memory = obtain(bytes);
    }
  }
  return {loan->held.front().memory, 0, loan};
}

void Pool::reuse(Index bytes, Blocks& into) {
  const auto lock = lock_pools();
  if (cap_ < 0) {
    const std::optional<Index> chosen = environment_number("PLICA_POOL_MB", 0, Index{1} << 30);
    cap_ = chosen ? *chosen << 20 : default_cap();
  }
  const auto found = std::ranges::find(idle_, bytes, &Block::bytes);
  if (found == idle_.end()) return;
  idle_bytes_ -= bytes;
  into.splice(into.end(), idle_, found);
}

// Leaves in `held` what does not fit.
void Pool::keep(Blocks& held) {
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
}

Index Pool::idle_bytes() const {
  const auto lock = lock_pools();
  return idle_bytes_;
}

}  // namespace plica
