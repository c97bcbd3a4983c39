// Random work against the oracle, byte for byte, on every back end. No byte around a destination
// may change. On the CPU, sources and destinations touch guard pages or are unaligned.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "backend/cpu/kernels.h"
#include "base/convert.h"
#include "support/chains.h"
#include "support/checks.h"
#include "support/guarded.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

constexpr std::byte kUntouched{0xA5};
const Cells kEdgeSizes = {1,  2,  2,  3,  3,  4,  5,  6,  7,   8,   9,   15,
                          16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257, 600};
constexpr DType kOneOfEachSize[] = {uint8, int16, float32, uint64, complex128};

// Memory for a tensor, within more that must stay as it is.
class Surrounded {
 public:
  Surrounded(Random& random, Device device, const Shape& shape, DType dtype)
      : device_(device),
        shape_(shape),
        dtype_(dtype),
        bytes_(Oracle::numbered(shape).size() * itemsize(dtype)),
        memory_(bytes_, random_gap(random)) {
    std::ranges::fill(memory_.accessible(), kUntouched);
  }

  std::span<std::byte> own() const { return {memory_.data(), static_cast<std::size_t>(bytes_)}; }
  std::span<std::byte> all() const { return memory_.accessible(); }
  Index start() const { return own().data() - all().data(); }

  // What the memory holds now, on the device.
  Tensor tensor() {
    if (device_ == Device()) return from_memory(memory_.data(), dtype_, shape_);
    there_ = as_bytes().to(device_);
    const Tensor bytes = there_.shrink({{start(), start() + bytes_}});
    return bytes.reshape({bytes_ / itemsize(dtype_), itemsize(dtype_)})
        .bitcast(dtype_)
        .reshape(shape_);
  }

  void fetch() const {
    if (device_ != Device()) as_bytes().assign(there_.cpu());
  }

 private:
  // A device has no unaligned elements.
  Index random_gap(Random& random) const {
    const Index gap = random.one_in(3) ? random.between(1, 70) : -random.between(0, 1);
    return device_ == Device() ? gap : gap * itemsize(dtype_);
  }
  Tensor as_bytes() const { return from_memory(all().data(), uint8, {std::ssize(all())}); }

  Device device_;
  Shape shape_;
  DType dtype_;
  Index bytes_;
  GuardedMemory memory_;
  Tensor there_;
};

// Random bytes under a type, and what the oracle's cells mean for them.
class Input {
 public:
  Input(Random& random, Device device, const Shape& shape, DType dtype)
      : memory_(random, device, shape, dtype) {
    for (std::byte& byte : memory_.own()) byte = static_cast<std::byte>(random.between(0, 255));
    tensor = memory_.tensor();
  }

  Scalar value(Index cell) const {
    if (cell < 0) return Scalar(-cell).to(tensor.dtype());
    return {tensor.dtype(), &memory_.own()[cell * itemsize(tensor.dtype())]};
  }

  Tensor tensor;

 private:
  Surrounded memory_;
};

// Assigns `value` to the cells of a new array that `destination` picks, and compares all the
// memory.
void check_assign(Random& random, const Tensor& value, const std::vector<Scalar>& expected,
                  const Shape& shape, const Operation* destination) {
  const Index size = itemsize(value.dtype());
  Surrounded memory(random, value.device(), shape, value.dtype());
  std::vector<std::byte> wanted(memory.all().size(), kUntouched);
  const Oracle all = Oracle::numbered(shape);
  const Cells cells = (destination != nullptr ? destination->on_oracle(all) : all).cells();
  ASSERT_EQ(cells.size(), expected.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    std::memcpy(&wanted[memory.start() + cells[i] * size], expected[i].data(), size);
  }

  const Tensor whole = memory.tensor();
  (destination != nullptr ? destination->on_tensor(whole) : whole).assign(value);
  memory.fetch();
  const Index wrong = std::ranges::mismatch(wanted, memory.all()).in1 - wanted.begin();
  ASSERT_EQ(wrong, std::ssize(wanted))
      << "element " << (wrong - memory.start()) / size << " is wrong\n"
      << explain(value, Order::C, true);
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

Tensor check_chain(Random& random, Device device, Moves moves, Index steps, Index elements) {
  const Shape shape = random.shape(6, kEdgeSizes, elements);
  const Input input(random, device, shape, random.pick(kOneOfEachSize));
  const Chain chain(random, Oracle::numbered(shape), moves, steps, 2 * elements);
  SCOPED_TRACE(fmt::format("{} {}", name(input.tensor.dtype()), chain.text));
  Tensor value = chain.apply(input.tensor);
  EXPECT_EQ(value.shape(), chain.oracle.shape);
  EXPECT_EQ(value.device(), device);
  check_assign(random, value, expected_values(input, chain.oracle), value.shape(), nullptr);
  return value;
}

// Rows that run on from tile to tile, and strips of many squares, need more than a miniature tile.
TEST_P(Contract, FullTilesStreamToAnyAlignment) {
  cpu::Tuning streaming = cpu::tuning();
  streaming.streaming_from = 0;
  streaming.largest_tile = streaming.threads_from = Index{64} << 10;
  const ScopedTuning tuning(streaming);
  for (int seed = 0; seed < seeds(device() == Device() ? 15 : 5) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = kOneOfEachSize[seed % 5];
    const Index rows = random.one_in(2) ? random.between(130, 500) : 256;
    const Shape shape = {rows, (seed < 5 ? 200000 : 60000) / rows};
    SCOPED_TRACE(fmt::format("seed {}: {} {}", seed, name(dtype), to_string(shape)));
    const Input input(random, device(), shape, dtype);
    const Oracle oracle = Oracle::numbered(shape).flip({seed % 2}).permute({1, 0});
    check_assign(random, input.tensor.flip({seed % 2}).permute({1, 0}),
                 expected_values(input, oracle), oracle.shape, nullptr);
  }
}

// Such moves stream with no stage if the destination is aligned, as it is for most of these seeds.
TEST_P(Contract, WholeLinesStreamToAnyAlignment) {
  cpu::Tuning streaming = cpu::tuning();
  streaming.streaming_from = 0;
  streaming.largest_tile = streaming.threads_from = Index{64} << 10;
  const ScopedTuning tuning(streaming);
  int direct = 0;
  for (int seed = 0; seed < seeds(device() == Device() ? 30 : 5) && !HasFailure(); ++seed) {
    Random random(seed);
    const DType dtype = kOneOfEachSize[seed % 5];
    const Index line = 64 / itemsize(dtype);
    const Shape shape = seed % 2 == 0
                            ? Shape{line * random.between(2, 6), random.between(64, 300), 1}
                            : Shape{random.between(20, 50), 12, line * random.between(1, 3)};
    SCOPED_TRACE(fmt::format("seed {}: {} {}", seed, name(dtype), to_string(shape)));
    const Input input(random, device(), shape, dtype);
    const Oracle oracle = Oracle::numbered(shape).flip({seed / 2 % 2}).permute({1, 0, 2});
    const Tensor moved = input.tensor.flip({seed / 2 % 2}).permute({1, 0, 2});
    direct += explain(moved).find("in whole lines") != std::string::npos ? 1 : 0;
    check_assign(random, moved, expected_values(input, oracle), oracle.shape, nullptr);
  }
  EXPECT_EQ(direct > 0, device() == Device());
}

TEST_P(Contract, ShortChainsReachEveryKernel) {
  std::map<std::string, int> seen;
  std::vector<std::string> kernels = {
      "rows of",  "strided elements", "fill",          ": transpose of", "grouped transpose",
      "reversal", ": interleave",     "de-interleave", "staged",         "from the packing buffer"};
  if (device() != Device()) kernels = {"elements of", "rows in words of 16 B", "local memory"};
  for_each_seed(1500, 120, [&](Random& random) {
    const std::string plan = explain(check_chain(random, device(), Moves::kLayout, 3, 6000));
    for (const std::string& kernel : kernels)
      seen[kernel] += plan.find(kernel) != std::string::npos ? 1 : 0;
  });
  for (const std::string& kernel : kernels) EXPECT_GT(seen[kernel], 0) << kernel;
}

TEST_P(Contract, LongChainsWithJoinsMatchTheOracle) {
  for_each_seed(600, 60,
                [&](Random& random) { check_chain(random, device(), Moves::kTensor, 8, 4000); });
}

TEST_P(Contract, ChainsLargerThanATileMatchTheOracle) {
  for_each_seed(30, 12,
                [&](Random& random) { check_chain(random, device(), Moves::kTensor, 3, 200000); });
}

TEST_P(Contract, AnyWritableLayoutCanBeTheDestination) {
  for_each_seed(600, 60, [&](Random& random) {
    const Shape shape = random.shape(5, kEdgeSizes, 6000);
    const Chain destination(random, Oracle::numbered(shape), Moves::kOneToOne, 4, 6000);
    const Shape to = destination.oracle.shape;
    const Shape from = random.factors(destination.oracle.size());
    const Axes axes = random.permutation(std::ssize(from));
    const Index shift = random.between(0, 2);
    const auto move = [&](const auto& x) { return x.permute(axes).roll({shift}, {0}).reshape(to); };
    const Input input(random, device(), from, random.pick(kOneOfEachSize));
    SCOPED_TRACE(destination.text + " from " + to_string(from) + " permuted " + to_string(axes));
    const Operation into{destination.text, [&](const Oracle&) { return destination.oracle; },
                         [&](const Tensor& x) { return destination.apply(x); }};
    check_assign(random, move(input.tensor), expected_values(input, move(Oracle::numbered(from))),
                 shape, &into);
  });
}

// Several axes then share a vector on each side, whose loads and stores must leave out the gaps.
TEST_P(Contract, ShortAxesPermuteBetweenSteppedArrays) {
  for_each_seed(400, 10, [&](Random& random) {
    const auto widened = [&](Shape shape) {
      Strides steps;
      for (Index& size : shape) {
        steps.push_back(random.one_in(5) ? random.between(2, 3) : 1);
        size = (size - 1) * steps.back() + 1;
      }
      return std::pair(shape, steps);
    };
    const auto stepped = [](const auto& x, const Shape& shape, const Strides& steps) {
      Ranges bounds;
      std::vector<Subscript> slices;
      for (const Index size : shape) bounds.push_back({0, size});
      for (const Index step : steps) slices.emplace_back(Slice{.step = step});
      if constexpr (std::is_same_v<decltype(x), const Tensor&>) {
        return x.index(slices);
      } else {
        return x.slice(bounds, steps);
      }
    };
    const Shape shape = random.shape(5, Cells{2, 3, 3, 4, 5, 7, 8, 13, 17, 40, 70}, 4000);
    if (shape.empty()) return;
    const Axes axes = random.permutation(std::ssize(shape));
    const Axes flipped = {random.between(0, std::ssize(shape) - 1)};
    const auto from = widened(shape);
    const auto move = [&](const auto& x) {
      return stepped(x, from.first, from.second).flip(flipped).permute(axes);
    };
    const Oracle moved = move(Oracle::numbered(from.first));
    const auto to = widened(moved.shape);
    const auto pick = [&](const auto& x) { return stepped(x, to.first, to.second); };
    const Operation destination{"step", pick, pick};
    const Input input(random, device(), from.first, random.pick(kOneOfEachSize));
    check_assign(random, move(input.tensor), expected_values(input, moved), to.first, &destination);
  });
}

// The planes lie anywhere, and one kernel may read them all.
TEST_P(Contract, SeparatePlanesInterleave) {
  std::map<std::string, int> seen;
  const std::vector<std::string> ways = {"joined\n", "joined, staged", "joined, in whole lines"};
  for_each_seed(200, 6, [&](Random& random) {
    const DType dtype = random.pick(kOneOfEachSize);
    const Shape shape = {random.between(1, 40), random.pick(Cells{5, 64, 100, 257}), 1};
    const Axes flipped = {random.between(0, 2)};
    const Index size = shape[0] * shape[1];
    const Index count = random.pick(Cells{2, 3, 3, 4, 5, 8, 17});
    std::deque<Input> inputs;
    std::vector<Tensor> planes;
    std::vector<Scalar> expected(size * count, Scalar(0));
    for (Index plane = 0; plane < count; ++plane) {
      const Input& input = inputs.emplace_back(random, device(), shape, dtype);
      planes.push_back(input.tensor.flip(flipped));
      const std::vector<Scalar> own = expected_values(input, Oracle::numbered(shape).flip(flipped));
      for (Index i = 0; i < size; ++i) expected[i * count + plane] = own[i];
    }
    const Fuse scope;
    const Tensor value = concat(planes, 2);
    const std::string plan = explain(value);
    for (const std::string& way : ways) seen[way] += plan.find(way) != std::string::npos ? 1 : 0;
    check_assign(random, value, expected, value.shape(), nullptr);
  });
  const bool joins = device() == Device() && cpu::has_butterflies();
  for (const std::string& way : ways) EXPECT_EQ(seen[way] > 0, joins) << way;
}

// A device compiles for each pair, so it takes one conversion to and from each type, and as many
// more as the effort asks for.
TEST_P(Contract, EveryCastMatchesItsDefinition) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  Random random(0);
  const Index count = std::ssize(kDTypes);
  for (Index turn = 0; turn < std::min<Index>(count - 1, device() == Device() ? count : seeds(2));
       ++turn) {
    for (Index from = 0; from < count; ++from) {
      const DType to = kDTypes[(from + 7 * (turn + 1)) % count];
      SCOPED_TRACE(fmt::format("{} to {}", name(kDTypes[from]), name(to)));
      const Input input(random, device(), {random.between(500, 600)}, kDTypes[from]);
      const Tensor result = input.tensor.astype(to).copy().cpu();
      for (Index i = 0; i < result.size(); ++i) {
        const auto number = input.value(i).as<std::complex<double>>();
        if (may_flush(device(), number.real()) || may_flush(device(), number.imag())) continue;
        // Compared as text, because the bits of a NaN are not defined.
        ASSERT_EQ(to_string(result.at({i})), to_string(converted(input.value(i), to)))
            << to_string(input.value(i));
      }
    }
  }
}

TEST_P(Contract, CastsFuseIntoChains) {
  for_each_seed(300, 16, [&](Random& random) {
    const Shape shape = random.shape(4, kEdgeSizes, 3000);
    const Input input(random, device(), shape,
                      random.pick(std::vector{uint8, int16, int32, uint64}));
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

TEST_P(Contract, AGatherFollowsPaddingJoinsAndCasts) {
  const Shape shape(12, 2);
  const Axes axes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const auto move = [&](const auto& x) { return x.roll(Indices(12, 1), axes).reshape({4096}); };
  const Tensor half = counting({2047}, int16).to(device()).astype(int32);
  const Tensor joined = concat({half, half.flip({0})}).pad({{2, 0}}, PadMode::Constant, 7);
  const Tensor huge = joined.expand({1 << 20, 4096}).transpose().reshape({1 << 20, 4096});
  const Tensor sparse = huge.transpose().reshape({-1})[Slice{.step = 400543}];
  ASSERT_THAT(explain(sparse), HasSubstr("gather"));
  const Cells cells = values(joined);
  const Cells got = values(sparse);
  for (Index i = 0; i < sparse.size(); ++i) {
    const Index flat = i * 400543;
    ASSERT_EQ(got[i], cells[(flat % (1 << 20) * 4096 + flat / (1 << 20)) >> 20]) << i;
  }
  EXPECT_EQ(values(move(counting(shape).to(device()))), move(Oracle::numbered(shape)).cells());
}

TEST_P(Contract, AJoinOfMorePiecesThanAKernelCanReadIsGatheredToo) {
  std::vector<Tensor> pieces;
  pieces.reserve(200);
  for (Index i = 0; i < 200; ++i) pieces.push_back(full({101}, i, int32, Order::C, device()));
  const auto move = [](const Tensor& x) {
    return x.expand({4099, 20200})
        .transpose()
        .reshape({4099, 20200})
        .transpose()
        .reshape({-1})[Slice{.step = 7001}];
  };
  const Tensor sparse = move(concat(pieces));
  ASSERT_THAT(explain(sparse), HasSubstr("gather"));
  const Cells got = values(sparse);
  for (Index i = 0; i < sparse.size(); ++i) {
    ASSERT_EQ(got[i], (i * 7001 % 4099 * 20200 + i * 7001 / 4099) / 4099 / 101) << i;
  }
  // The other way round, one of many pieces needs a gather.
  pieces.insert(pieces.begin(), sparse);
  EXPECT_EQ(values(concat(pieces).copy()[Slice{.stop = sparse.size()}]), got);
}

TEST_P(Contract, ReflectPaddingOfManyRows) {
  const Tensor rows = arange(1, 131073, 1, int32, device()).reshape({65536, 2});
  const Tensor padded = rows.pad({{0, 0}, {1, 1}}, PadMode::Reflect).copy();
  EXPECT_EQ(padded.shape(), (Shape{65536, 4}));
  EXPECT_EQ(values(padded[0]), (Cells{2, 1, 2, 1}));
  EXPECT_EQ(values(padded[-1]), (Cells{131072, 131071, 131072, 131071}));
}

TEST_P(Contract, WritesReadFirstAndPendingWorkKeepsItsValues) {
  const Tensor t = counting({5}).to(device());
  const Tensor rolled = t.roll({1});
  t[Slice{.start = 1}].assign(t[Slice{.stop = 4}]);
  EXPECT_EQ(values(t), (Cells{0, 0, 1, 2, 3}));
  EXPECT_EQ(values(rolled), (Cells{4, 0, 1, 2, 3}));
  const Tensor padded = t.pad({{1, 0}}, PadMode::Constant, 0x0102);
  t.release();
  EXPECT_FAILS(t.flip({0}), ValueError, "released");
  EXPECT_EQ(values(padded), (Cells{0x0102, 0, 0, 1, 2, 3}));
  EXPECT_EQ(values(padded.bitcast(uint8)[{0, Slice{.stop = 3}}]), (Cells{2, 1, 0}));
}

TEST_P(Contract, BuildersAndEmptyTensorsStayOnTheDevice) {
  const Tensor identity = eye(2, 3, 1, int8, Order::F, device());
  EXPECT_EQ(values(identity), (Cells{0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(zeros_like(identity).is_col_major_contiguous());
  const Tensor columns = from_array<int>({1, 4, 2, 5, 3, 6}, {2, 3}, Order::F, device());
  EXPECT_TRUE(columns.is_col_major_contiguous());
  EXPECT_EQ(values(columns), (Cells{1, 2, 3, 4, 5, 6}));
  const Tensor none = empty({3, 0}, int8, Order::C, device());
  for (const Tensor& each :
       {ones_like(identity), linspace(0, 1, 3, true, float32, device()), none.copy(),
        none.roll({1}), none.astype(int32), concat({none, none}), none.cpu().to(device())}) {
    EXPECT_EQ(each.device(), device());
    EXPECT_EQ(each.cpu().shape(), each.shape());
  }
  EXPECT_EQ(values(none.pad({{0, 0}, {1, 0}}, PadMode::Constant, 9)), (Cells{9, 9, 9}));
}

}  // namespace
}  // namespace plica::testing
