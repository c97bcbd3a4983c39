#pragma once

#include <plica/tensor.h>

#include <cstdint>

#pragma GCC visibility push(default)
namespace plica {

/// Seeded random tensors, which are pending and fuse like arithmetic. Each element is a function of
/// the seed and of a counter alone, so the values are the same on every device and with any number
/// of threads. The function is SplitMix64's, which is not for cryptography.
class Generator {
 public:
  explicit Generator(std::uint64_t seed, Device device = {}, std::uint64_t counter = 0)
      : seed_(seed), counter_(counter), device_(device) {}

  std::uint64_t seed() const { return seed_; }
  /// How many words it has given. With the seed, that is all of its state.
  std::uint64_t counter() const { return counter_; }
  Device device() const { return device_; }

  /// Words of 64 random bits.
  Tensor bits(const Shape& shape);
  /// Floats from 0 up to but not including 1.
  Tensor uniform(const Shape& shape, DType dtype = float64);
  /// Floats with mean 0 and variance 1.
  Tensor normal(const Shape& shape, DType dtype = float64);
  /// Integers from `low` up to `high`, which is included only with `endpoint`.
  Tensor integers(Scalar low, Scalar high, const Shape& shape, DType dtype = int64,
                  bool endpoint = false);
  /// The numbers below `count` in a random order.
  Tensor permutation(Index count);

 private:
  std::uint64_t seed_;
  std::uint64_t counter_;
  Device device_;
};

}  // namespace plica
#pragma GCC visibility pop
