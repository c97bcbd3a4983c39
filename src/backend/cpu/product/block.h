// One shape of block of a product, prepared: how its operands are packed and its sums written.
#pragma once

#include <optional>
#include <vector>

#include "backend/cpu/compute/transfer.h"
#include "backend/cpu/product/blocking.h"

namespace plica::cpu {

// Where one of the three matrices lies does not depend on the group of axes that it lacks, so
// blocks of different shapes share it.
struct ProductBlock {
  // `large` says that the destination does not fit the cache. `call` must outlive this.
  ProductBlock(const plan::Call& call, DType type, const Blocking& blocking, const Shape& sizes,
               bool large);

  struct Buffered {
    std::optional<Transfer> transfer;  // None if the kernel works on the matrix where it lies.
    Index bytes = 0;
    std::vector<Fetch> fetches = {};  // Of an operand, while the block before is multiplied.
  };

  Matrices matrices;
  Buffered a, b, c;
  Index progress = 0;        // What the kernel reports in all.
  bool may_stream = false;   // Whether the kernel writes whole lines, if the first is aligned.
  bool has_padding = false;  // Whether the kernel reads bytes of the packed b that are not written.
};

}  // namespace plica::cpu
