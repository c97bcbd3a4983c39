// The memory of work that runs in blocks. All the tensors of one `save` share it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <span>

#include "base/file.h"

namespace plica {

// Its memory is four equal buffers. Pages count as resident only once they are used, and unlike the
// pool's they all go back to the system.
class Workspace {
 public:
  using Report = std::function<void(Index done, Index total)>;
  Workspace(Index memory, std::filesystem::path folder, Index total, Report progress);

  Index capacity() const { return capacity_; }
  // Two take turns: one is computed while the other is written.
  std::byte* next_results() { return memory_.get() + turn_++ % 2 * capacity_; }
  std::byte* sources() const { return memory_.get() + 2 * capacity_; }
  std::byte* scratch() const { return memory_.get() + 3 * capacity_; }
  bool holds(const std::byte* bytes) const {
    return !std::less()(bytes, memory_.get()) && std::less()(bytes, scratch() + capacity_);
  }
  // For scratch that does not fit; see `File::temporary`.
  const std::filesystem::path& folder() const { return folder_; }

  // Runs `write` on another thread, once the write before it has ended.
  void write_behind(Index bytes, std::function<void()> write);
  // Waits for that, and throws what it threw.
  void finish_writing();
  // Has the disk make safe what the file holds so far, unless it is still at that. A disk with a
  // cache of its own would otherwise begin only at the end.
  void flush_behind(const File& file);
  void finish_flushing();
  // Only waits for both. What they use must not go before this.
  void abandon() noexcept {
    writing_ = {};
    flushing_ = {};
  }

  // That many more bytes of the total are done.
  void advance(Index bytes);

  // Sees each block of a result before it leaves, and before the progress that it makes is
  // reported.
  std::function<void(std::span<const std::byte>)> inspect;

 private:
  Index capacity_;
  std::shared_ptr<std::byte> memory_;
  std::filesystem::path folder_;
  Report progress_;
  Index done_ = 0;
  Index total_;
  Index turn_ = 0;
  std::future<void> writing_;
  std::future<void> flushing_;
};

}  // namespace plica
