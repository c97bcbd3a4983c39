// Random work against the oracle, byte for byte, on every instruction set of this machine. Sources
// and destinations touch guard pages or are unaligned, and no byte around a destination may change.
#include "backend/cpu/targets.h"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "backend/cpu/kernels.h"
#include "base/convert.h"
#include "support/chains.h"
#include "support/checks.h"
#include "support/guarded.h"

namespace plica::testing {
namespace {

constexpr std::byte kUntouched{0xA5};
const Cells kEdgeSizes = {1,  2,  2,  3,  3,  4,  5,  6,  7,   8,   9,   15,
                          16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257, 600};
constexpr DType kOneOfEachSize[] = {uint8, int16, float32, uint64, complex128};

Index random_gap(Random& random) {
  return random.one_in(3) ? random.between(1, 70) : -random.between(0, 1);
}

// Random bytes under a type, and what the oracle's cells mean for them.
class Input {
 public:
  Input(Random& random, const Shape& shape, DType dtype)
      : bytes_(Oracle::numbered(shape).size() * itemsize(dtype)),
        memory_(bytes_, random_gap(random)),
        tensor(from_memory(memory_.data(), dtype, shape)) {
    for (Index i = 0; i < bytes_; ++i)
      memory_.data()[i] = static_cast<std::byte>(random.between(0, 255));
  }

  Scalar value(Index cell) const {
    if (cell < 0) return Scalar(-cell).to(tensor.dtype());
    return {tensor.dtype(), memory_.data() + cell * itemsize(tensor.dtype())};
  }

 private:
  Index bytes_;
  GuardedMemory memory_;

 public:
  const Tensor tensor;
};

// Assigns `value` to the cells of a new array that `destination` picks, and compares all the
// memory.
void check_assign(Random& random, const Tensor& value, const std::vector<Scalar>& expected,
                  const Shape& shape, const Chain* destination) {
  const Index size = itemsize(value.dtype());
  const GuardedMemory memory(Oracle::numbered(shape).size() * size, random_gap(random));
  std::ranges::fill(memory.accessible(), kUntouched);
  std::vector<std::byte> wanted(memory.accessible().size(), kUntouched);
  const Cells cells =
      (destination != nullptr ? destination->oracle : Oracle::numbered(shape)).cells();
  ASSERT_EQ(cells.size(), expected.size());
  const Index start = memory.data() - memory.accessible().data();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    std::memcpy(&wanted[start + cells[i] * size], expected[i].data(), size);
  }

  const Tensor whole = from_memory(memory.data(), value.dtype(), shape);
  (destination != nullptr ? destination->apply(whole) : whole).assign(value);
  const Index wrong = std::ranges::mismatch(wanted, memory.accessible()).in1 - wanted.begin();
  ASSERT_EQ(wrong, std::ssize(wanted)) << "element " << (wrong - start) / size << " is wrong\n"
                                       << explain(value);
}

std::vector<Scalar> expected_values(const Input& input, const Oracle& oracle) {
  std::vector<Scalar> expected;
  for (const Index cell : oracle.cells()) expected.push_back(input.value(cell));
  return expected;
}

Scalar converted(const Scalar& value, DType dtype) {
  return visit_dtype(value.dtype(), [&]<class From>() {
    return visit_dtype(
        dtype, [&]<class To>() { return Scalar(convert<To>(load_element<From>(value.data()))); });
  });
}

class Contract : public ::testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam());
    ASSERT_STREQ(cpu::instruction_set(), hwy::TargetName(GetParam()));
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Runs `check` for each seed, in turn with the usual tiles and with miniature ones.
  template <class Check>
  static void for_each_seed(int count, Check check) {
    for (int seed = 0; seed < seeds(count) && !HasFailure(); ++seed) {
      const ScopedTuning tuning(seed % 2 == 0 ? ScopedTuning::miniature()
                                              : ScopedTuning::always_planned());
      set_num_threads(1 + seed / 64 % 3);
      SCOPED_TRACE(fmt::format("seed {}", seed));
      Random random(seed);
      check(random);
    }
  }

  static Tensor check_chain(Random& random, Moves moves, Index steps, Index elements) {
    const Shape shape = random.shape(6, kEdgeSizes, elements);
    const Input input(random, shape, random.pick(kOneOfEachSize));
    const Chain chain(random, Oracle::numbered(shape), moves, steps, 2 * elements);
    SCOPED_TRACE(fmt::format("{} {}", name(input.tensor.dtype()), chain.text));
    Tensor value = chain.apply(input.tensor);
    EXPECT_EQ(value.shape(), chain.oracle.shape);
    check_assign(random, value, expected_values(input, chain.oracle), value.shape(), nullptr);
    return value;
  }
};

// Rows that run on from tile to tile, and strips of many squares, need more than a miniature tile.
TEST_P(Contract, FullTilesStreamToAnyAlignment) {
  cpu::Tuning streaming = cpu::tuning();
  streaming.streaming_from = 0;
  streaming.largest_tile = streaming.threads_from = Index{64} << 10;
  const ScopedTuning tuning(streaming);
  for (int seed = 0; seed < seeds(15) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = kOneOfEachSize[seed % 5];
    const Index rows = random.one_in(2) ? random.between(130, 500) : 256;
    const Shape shape = {rows, (seed < 5 ? 200000 : 60000) / rows};
    SCOPED_TRACE(fmt::format("seed {}: {} {}", seed, name(dtype), to_string(shape)));
    const Input input(random, shape, dtype);
    const Oracle oracle = Oracle::numbered(shape).flip({seed % 2}).permute({1, 0});
    check_assign(random, input.tensor.flip({seed % 2}).permute({1, 0}),
                 expected_values(input, oracle), oracle.shape, nullptr);
  }
}

TEST_P(Contract, ShortChainsReachEveryKernel) {
  std::map<std::string, int> seen;
  const std::vector<std::string> kernels = {
      "rows of",  "strided elements", "fill",          ": transpose of", "grouped transpose",
      "reversal", ": interleave",     "de-interleave", "staged",         "from the tray"};
  for_each_seed(1500, [&](Random& random) {
    const std::string plan = explain(check_chain(random, Moves::kLayout, 3, 6000));
    for (const std::string& kernel : kernels)
      seen[kernel] += plan.find(kernel) != std::string::npos ? 1 : 0;
  });
  for (const std::string& kernel : kernels) EXPECT_GT(seen[kernel], 0) << kernel;
}

TEST_P(Contract, LongChainsWithJoinsMatchTheOracle) {
  for_each_seed(600, [](Random& random) { check_chain(random, Moves::kTensor, 8, 4000); });
}

TEST_P(Contract, ChainsLargerThanATileMatchTheOracle) {
  for_each_seed(30, [](Random& random) { check_chain(random, Moves::kTensor, 3, 200000); });
}

TEST_P(Contract, AnyWritableLayoutCanBeTheDestination) {
  for_each_seed(600, [](Random& random) {
    const Shape shape = random.shape(5, kEdgeSizes, 6000);
    const Chain destination(random, Oracle::numbered(shape), Moves::kOneToOne, 4, 6000);
    const Shape to = destination.oracle.shape;
    const Shape from = random.factors(destination.oracle.size());
    const Axes axes = random.permutation(std::ssize(from));
    const Index shift = random.between(0, 2);
    const auto move = [&](const auto& x) { return x.permute(axes).roll({shift}, {0}).reshape(to); };
    const Input input(random, from, random.pick(kOneOfEachSize));
    SCOPED_TRACE(destination.text + " from " + to_string(from) + " permuted " + to_string(axes));
    check_assign(random, move(input.tensor), expected_values(input, move(Oracle::numbered(from))),
                 shape, &destination);
  });
}

TEST_P(Contract, EveryCastMatchesItsDefinition) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  Random random(0);
  for (const DType from : kDTypes) {
    for (const DType to : kDTypes) {
      if (from == to) continue;
      SCOPED_TRACE(fmt::format("{} to {}", name(from), name(to)));
      const Input input(random, {random.between(500, 600)}, from);
      const Tensor result = input.tensor.astype(to).copy();
      for (Index i = 0; i < result.size(); ++i) {
        // Compared as text, because the bits of a NaN are not defined.
        ASSERT_EQ(to_string(result.at({i})), to_string(converted(input.value(i), to)))
            << to_string(input.value(i));
      }
    }
  }
}

TEST_P(Contract, CastsFuseIntoChains) {
  for_each_seed(300, [](Random& random) {
    const Shape shape = random.shape(4, kEdgeSizes, 3000);
    const Input input(random, shape, random.pick(std::vector{uint8, int16, int32, uint64}));
    const DType dtype = random.pick(std::vector{int8, float16, float32, float64, complex128});
    const Chain before(random, Oracle::numbered(shape), Moves::kTensor, 2, 6000);
    const Chain after(random, before.oracle, Moves::kTensor, 3, 6000);
    SCOPED_TRACE(fmt::format("{} astype {} {}", before.text, name(dtype), after.text));
    std::vector<Scalar> expected = expected_values(input, after.oracle);
    for (Scalar& value : expected) value = converted(value, dtype);
    const Tensor value = after.apply(before.apply(input.tensor).astype(dtype));
    check_assign(random, value, expected, value.shape(), nullptr);
  });
}

INSTANTIATE_TEST_SUITE_P(Cpu, Contract, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace plica::testing
