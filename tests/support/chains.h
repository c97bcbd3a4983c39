// Seeded random chains of operations, applied to the library and to the oracle alike.
#pragma once

#include <plica/plica.h>

#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "support/oracle.h"

namespace plica::testing {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  // A fuzzer's bytes make the choices for as long as they last.
  explicit Random(std::span<const std::uint8_t> script) : engine_(0), script_(script) {}

  // Both ends included.
  Index between(Index low, Index high);
  bool has_script() const { return !script_.empty(); }
  bool one_in(Index count) { return between(1, count) == 1; }
  template <class Sequence>
  auto pick(const Sequence& items) {
    return items[between(0, std::ssize(items) - 1)];
  }

  // A shape whose sizes come from `sizes`, with at most `most` elements.
  Shape shape(Index most_rank, std::span<const Index> sizes, Index most);
  // A shape with `count` elements.
  Shape factors(Index count);
  Axes permutation(Index rank);

 private:
  std::mt19937_64 engine_;
  std::span<const std::uint8_t> script_;
};

// How many seeds a random test runs: `usual`, times PLICA_TEST_EFFORT if that is set.
int seeds(int usual);

struct Operation {
  std::string text;
  std::function<Oracle(const Oracle&)> on_oracle;
  std::function<Tensor(const Tensor&)> on_tensor;
  std::function<Layout(const Layout&)> on_layout = nullptr;
};

// Each set includes those before it.
enum class Moves : std::uint8_t { kOneToOne, kUnmasked, kLayout, kTensor };

// The padding of `Moves::kTensor` has the value `-cell` in the tensor.
struct Chain {
  Chain(Random& random, const Oracle& source, Moves moves, Index most_steps, Index most_elements);

  Layout apply(Layout layout) const;
  Tensor apply(Tensor tensor) const;

  std::vector<Operation> operations;
  Oracle oracle;
  std::string text;
};

}  // namespace plica::testing
