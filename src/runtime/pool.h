// Reuse of freed buffers, because getting fresh memory costs more than filling it.
#pragma once

#include <plica/shape.h>

#include <atomic>
#include <list>

#include "runtime/buffer.h"

namespace plica {

// Where one device's memory comes from. Its freed buffers wait for reuse, up to `PLICA_POOL_MB`. A
// pool must outlive them.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  virtual ~Pool() = default;

  // Its base is null if there is no such memory, even once the pool is empty.
  Buffer take(Index bytes);
  void empty();
  Index idle_bytes() const;

  // Each thread keeps its last few buffers of less than this size, which it gets without a lock and
  // finds in its cache.
  static constexpr Index kNearBytes = Index{1} << 20;

 protected:
  // These run without a lock. `obtain` gives null if there is no memory.
  virtual void* obtain(Index bytes) = 0;
  virtual void give_back(void* memory, Index bytes) noexcept = 0;
  virtual Index default_cap() const = 0;
  // `take` refuses more bytes than this, and rounds no request up beyond it.
  virtual Index largest() const = 0;
  // Only one pool can have buffers near the threads.
  virtual bool keeps_near() const { return false; }

 private:
  struct Block {
    Block(Pool& from, Index length) : pool(from), bytes(length) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() {
      if (memory != nullptr) pool.give_back(memory, bytes);
    }

    Pool& pool;
    Index bytes;
    void* memory = nullptr;
  };
  // Blocks change hands by splicing, so that freeing a buffer allocates nothing, and they are given
  // back outside the lock.
  using Blocks = std::list<Block>;
  struct Loan;
  struct Near;

  void reuse(Index bytes, Blocks& into);
  void keep(Blocks& held);
  void keep_for_all(Blocks& held);

  Blocks idle_;  // The most recently freed first.
  Index idle_bytes_ = 0;
  std::atomic<Index> cap_ = -1;
};

}  // namespace plica
