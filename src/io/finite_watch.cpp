#include "io/finite_watch.h"

#include <cstring>
#include <utility>

#include "base/convert.h"

namespace plica::io {
namespace {

// A number is not finite if all these bits of it are set. They end just below its sign.
std::uint64_t exponents_of(DType dtype) {
  const DType real = real_type(dtype);
  return real == float64         ? 0x7FF0'0000'0000'0000
         : real == float32       ? 0x7F80'0000'7F80'0000
         : real == bfloat16      ? 0x7F80'7F80'7F80'7F80
         : real == float16       ? 0x7C00'7C00'7C00'7C00
         : real == float8_e5m2   ? 0x7C7C'7C7C'7C7C'7C7C
         : real == float8_e4m3fn ? 0x7F7F'7F7F'7F7F'7F7F
                                 : 0;
}

// Adding 1 to a full exponent carries into the sign.
bool has_full_exponent(std::span<const std::byte> bytes, std::uint64_t exponents) {
  const std::uint64_t ones = exponents & ~(exponents << 1);
  const std::size_t words = bytes.size() / 8;
  std::uint64_t last = 0;
  std::memcpy(&last, bytes.data() + 8 * words, bytes.size() % 8);
  std::uint64_t sums = (last & exponents) + ones;
  for (std::size_t i = 0; i < words; ++i)
    sums |= (load_element<std::uint64_t>(bytes.data() + 8 * i) & exponents) + ones;
  return (sums & ~exponents) != 0;
}

}  // namespace

void FiniteWatch::begin(std::string name, DType dtype) {
  name_ = std::move(name);
  exponents_ = options_.on_not_finite ? exponents_of(dtype) : 0;
}

void FiniteWatch::look_at(std::span<const std::byte> block) {
  if (exponents_ == 0 || !has_full_exponent(block, exponents_)) return;
  exponents_ = 0;
  is_due_ = true;
}

void FiniteWatch::report(Index done, Index total) {
  if (std::exchange(is_due_, false)) options_.on_not_finite(name_);
  if (options_.progress) options_.progress(done, total);
}

}  // namespace plica::io
