#include "backend/cpu/move/drain.h"

#include "backend/cpu/kernels.h"

namespace plica::cpu {
namespace {

// From 1 to 32 are about as fast on Zen 5.
constexpr double kBurstLines = 8;

}  // namespace

Drain::Drain(const Rows& rows, Index bytes)
    : rows_(rows),
      kernel_(drain_kernel()),
      lines_per_byte_(static_cast<double>(std::ssize(rows.left) * rows.bytes) /
                      static_cast<double>(kCacheLine * bytes)),
      due_(static_cast<Index>(kBurstLines / lines_per_byte_)) {}

void Drain::catch_up() {
  kernel_(rows_, static_cast<Index>(static_cast<double>(credit_) * lines_per_byte_) + 1);
  credit_ = 0;
}

void Drain::finish() {
  if (!rows_.left.empty()) kernel_(rows_, std::numeric_limits<Index>::max() / kCacheLine);
  *this = {};
}

}  // namespace plica::cpu
