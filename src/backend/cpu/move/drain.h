// Streaming the staged rows of the last tile while this one is moved.
#pragma once

#include <plica/shape.h>

#include <cstddef>
#include <limits>
#include <span>

#include "backend/cpu/move/move.h"

namespace plica::cpu {

// Streaming stores leave a core more slowly than it makes them. So a staging buffer is emptied a
// few lines at a time, as the kernels that fill the other one report their progress.
class Drain {
 public:
  // What is left of a tile's rows.
  struct Rows {
    std::span<const Offsets> left;
    const std::byte* from = nullptr;
    std::byte* to = nullptr;
    Index bytes = 0;  // Of each.
    // A row can leave its last, partial cache line to the row that continues it in the next tile.
    // The bytes wait in the line before that row's source, in the buffer at `heir`.
    bool takes_over = false;
    std::byte* heir = nullptr;
    Index done = 0;  // Of the first row, once it has been begun.
  };
  // Writes about so many cache lines.
  using Kernel = void (*)(Rows& rows, Index lines);

  Drain() = default;
  // Writes `rows` in the course of `bytes` of progress.
  Drain(const Rows& rows, Index bytes);

  bool is_idle() const { return rows_.left.empty(); }
  [[gnu::always_inline]] void progress(Index bytes) {
    credit_ += bytes;
    if (credit_ >= due_) catch_up();
  }
  void finish();

 private:
  void catch_up();

  Rows rows_;
  Kernel kernel_ = nullptr;
  double lines_per_byte_ = 0;
  Index due_ = std::numeric_limits<Index>::max();
  Index credit_ = 0;
};

}  // namespace plica::cpu
