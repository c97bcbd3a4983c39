#include <fmt/core.h>

#include <limits>

#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

constexpr Index kMax = std::numeric_limits<Index>::max();

static_assert(!std::is_convertible_v<std::string, Shape>);
static_assert(!std::is_assignable_v<Tensor, Tensor>, "= on a temporary would write nothing");

Tensor row(const Cells& cells) { return from_array(cells, {std::ssize(cells)}); }

TEST(Views, IndexingFollowsPython) {
  const Tensor x = counting({5});
  EXPECT_EQ(values(x[Slice{1, -1}]), Cells({1, 2, 3}));
  EXPECT_EQ(values(x[Slice{-100, 100, 3}]), Cells({0, 3}));
  EXPECT_EQ(values(x[Slice{.step = -2}]), Cells({4, 2, 0}));
  EXPECT_EQ(values(x[Slice{3, 0, -2}]), Cells({3, 1}));
  EXPECT_EQ(values(x[Slice{100, -100, -3}]), Cells({4, 1}));
  EXPECT_EQ(values(x[Slice{-100, {}, -1}]), Cells{});
  EXPECT_EQ(values(x[Slice{3, 1}]), Cells{});
  EXPECT_EQ(values(x[Slice{kMax, -kMax - 1, -kMax - 1}]), Cells{4});
  EXPECT_EQ(x[-1].shape(), Shape{});
  const Tensor y = counting({2, 3, 4})[{newaxis, 1, ellipsis, -1, newaxis}];
  EXPECT_EQ(y.shape(), Shape({1, 3, 1}));
  EXPECT_EQ(values(y), Cells({15, 19, 23}));
}

TEST(Views, TensorsOfIntegersSelectPointsAsInNumPy) {
  const Tensor x = counting({2, 3, 4});
  const auto expect = [](const Tensor& got, const Shape& shape, const Cells& cells) {
    EXPECT_EQ(got.shape(), shape);
    EXPECT_EQ(values(got), cells);
  };
  expect(counting({5})[row({-1, 0, 0})], {3}, {4, 0, 0});
  expect(x[{row({1, 0}), row({2, 1}), 3}], {2}, {23, 7});
  expect(x[{Slice{}, row({2, 0}), row({1, 3})}], {2, 2}, {9, 3, 21, 15});
  expect(x[{0, row({2, 0}).reshape({2, 1}), row({1, 3})}], {2, 2}, {9, 11, 1, 3});
  expect(x[{newaxis, ellipsis, 1, row({3})}], {1, 2, 1}, {7, 19});
  // Subscripts that stand apart put the points first, and an integer counts as one of them.
  expect(x[{row({1, 0}), Slice{}, row({0, 3})}], {2, 3}, {12, 16, 20, 3, 7, 11});
  expect(x[{1, Slice{}, row({0, 3})}], {2, 3}, {12, 16, 20, 15, 19, 23});
  expect(x[{Slice{}, row({2}), ellipsis, row({1})}], {1, 2}, {9, 21});
  EXPECT_EQ(x[row({})].shape(), Shape({0, 3, 4}));
}

TEST(Views, ASubscriptOwnsItsTensor) {
  std::vector<Subscript> subscripts = {row({1, 0}), 0};
  subscripts.push_back(subscripts[0]);
  subscripts[1] = subscripts[2];
  EXPECT_EQ(values(counting({2, 2, 2}).index(subscripts)), Cells({7, 0}));
}

TEST(Views, BadIndexingByTensorsIsNamed) {
  const Tensor x = counting({2, 3}).copy();
  EXPECT_FAILS(x[row({2})], IndexError, "2 is out of range for axis 0");
  EXPECT_FAILS(x[x * 0.5], IndexError, "must be integers");
  EXPECT_FAILS((x[{row({0}), 0, 0}]), IndexError, "3 indices are too many");
  EXPECT_FAILS((x[{row({0, 1}), row({0, 1, 2})}]), ValueError, "cannot broadcast");
  EXPECT_FAILS(x[row({1})].assign(0), ValueError, "read-only");
}

TEST(Views, BadIndicesAreNamed) {
  const Tensor x = counting({2, 3});
  EXPECT_FAILS((x[{0, -4}]), IndexError, "-4 is out of range for axis 1, which has size 3");
  EXPECT_FAILS(x[~std::size_t{0}], IndexError, "out of range");
  EXPECT_FAILS((x[{0, 0, 0}]), IndexError, "3 indices are too many");
  EXPECT_FAILS((x[{ellipsis, ellipsis}]), IndexError, "one ellipsis");
  EXPECT_FAILS(x[Slice{.step = 0}], ValueError, "step 0");
  EXPECT_FAILS(x.at({0}), IndexError, "one index per axis");
  EXPECT_FAILS(x.item(), ValueError, "6 elements");
}

TEST(Views, AxesCanBeDroppedAddedAndMoved) {
  const Tensor x = counting({1, 2, 1, 3});
  EXPECT_EQ(x.squeeze().shape(), Shape({2, 3}));
  EXPECT_EQ(x.squeeze({-2}).shape(), Shape({1, 2, 3}));
  EXPECT_EQ(x.squeeze().expand_dims({-1, 1}).shape(), Shape({2, 1, 3, 1}));
  EXPECT_EQ(counting({2, 3, 4, 5}).moveaxis({0, -1}, {-1, 1}).shape(), Shape({3, 5, 4, 2}));
  EXPECT_EQ(x.reshape(std::vector<int>{3, -1}).shape(), Shape({3, 2}));
  EXPECT_FAILS(x.squeeze({1}), ValueError, "axis 1 of (1, 2, 1, 3) has size 2");
  EXPECT_FAILS(x.expand_dims({5}), AxisError, "expand_dims: axis 5");
  EXPECT_FAILS(zeros(Shape(64, 1)).expand_dims({0}), ValueError, "limit of 64");
  EXPECT_FAILS(x.moveaxis({0, 1}, {0}), ValueError, "one place per axis");
}

TEST(Views, ReshapeErrorsSayWhy) {
  EXPECT_FAILS(
      counting({2, 3}).reshape({4, -1}), ValueError,
      "reshape: cannot fit (2, 3), which has 6 elements, into (4, -1): 6 is not a multiple of 4");
  EXPECT_FAILS(zeros({2, 0, 5}).reshape({2, 0, -1}), ValueError, "cannot infer the size -1");
  EXPECT_FAILS(zeros({0}).reshape({}), ValueError,
               "(0,), which has 0 elements, into (), which has 1");
  EXPECT_FAILS(zeros({4}).reshape({-1, -1}), ValueError, "more than one");
  EXPECT_FAILS(row({1, 2, 3, 4}).window(0, -1, 1), ValueError, "window size -1");
}

TEST(Views, ReversingFourTimesChangesNothing) {
  Tensor x = row({1, 2, 3, 4, 5, 6}).reshape({3, 2});
  for (int i = 0; i < 4; ++i) x = x[Slice{.step = -1}];
  EXPECT_EQ(values(x), Cells({1, 2, 3, 4, 5, 6}));
}

TEST(Views, ReversingTwentySixAxesReversesTheBits) {
  const Tensor source = empty(Shape(26, 2), uint8);
  auto* const input = source.mutable_data<std::uint8_t>();
  for (Index i = 0; i < source.size(); ++i) input[i] = i % 251;
  Axes axes;
  for (Index axis = 26; axis-- > 0;) axes.push_back(axis);
  const Tensor copy = source.permute(axes).copy();
  const auto* const output = copy.data<std::uint8_t>();
  EXPECT_EQ(Cells(output, output + 4), Cells({0, 250, 125, 124}));
  Index wrong = 0;
  for (Index k = 0, reversed = 0; k < copy.size(); ++k) {
    wrong += output[k] == reversed % 251 ? 0 : 1;
    for (Index bit = Index{1} << 25; bit > 0 && ((reversed ^= bit) & bit) == 0;) bit >>= 1;
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Views, RankSixtyFourWorks) {
  Shape shape(64, 1);
  shape[3] = 30;
  shape[60] = 20;
  Paddings pairs(64, {});
  pairs[60] = {0, 1};
  const auto move = [&](const auto& x) {
    return x.roll({1}, {3}).pad(pairs, PadMode::Edge).flip({60});
  };
  EXPECT_EQ(values(move(counting(shape))), move(Oracle::numbered(shape)).cells());
}

TEST(Pad, EveryModeMatchesNumPy) {
  const Tensor x = row({1, 2, 3});
  EXPECT_EQ(values(x.pad({{4, 1}}, PadMode::Wrap)), Cells({3, 1, 2, 3, 1, 2, 3, 1}));
  EXPECT_EQ(values(x.pad({{5, 2}}, PadMode::Reflect)), Cells({2, 1, 2, 3, 2, 1, 2, 3, 2, 1}));
  EXPECT_EQ(values(x.pad({{4, 2}}, PadMode::Symmetric)), Cells({3, 3, 2, 1, 1, 2, 3, 3, 2}));
  EXPECT_EQ(values(x.pad({{0, 2}}, parse_pad_mode("edge"))), Cells({1, 2, 3, 3, 3}));
  EXPECT_EQ(values(row({5}).pad({{1, 2}}, PadMode::Reflect)), Cells({5, 5, 5, 5}));
}

TEST(Pad, KeepsEachFillValue) {
  const Tensor appended = row({3, 4}).pad({{0, 1}}, PadMode::Constant, 9);
  EXPECT_EQ(appended[2].shape(), Shape{});
  EXPECT_EQ(appended[2].item<int>(), 9);
  EXPECT_EQ(values(appended[Slice{2}]), Cells{9});
  const Tensor twice =
      row({1, 2}).pad({{1, 1}}, PadMode::Constant, 7).pad({{1, 1}}, PadMode::Constant, 9);
  EXPECT_EQ(values(twice), Cells({9, 7, 1, 2, 7, 9}));
  EXPECT_EQ(values(row({}).pad({{1, 1}}, PadMode::Constant, 4)), Cells({4, 4}));
  const Tensor cast = full({1}, 3, uint8).astype(float32).pad({{1, 0}}, PadMode::Constant, -1.5);
  EXPECT_EQ(cast.to_vector<float>(), std::vector<float>({-1.5, 3}));
}

TEST(Pad, BadArgumentsAreNamed) {
  const Tensor none = zeros({0, 4});
  EXPECT_FAILS(none.pad({{1, 1}, {0, 0}}, PadMode::Reflect), ValueError,
               "axis 0 of (0, 4), which is empty");
  EXPECT_EQ(none.pad({{0, 0}, {1, 1}}, PadMode::Reflect).shape(), Shape({0, 6}));
  const Tensor bytes = zeros({2}, uint8);
  EXPECT_FAILS(bytes.pad({{1, 1}}, PadMode::Constant, 300), OverflowError, "pad: the value 300");
  EXPECT_FAILS(bytes.pad({{1, 1}}, PadMode::Edge, 3), ValueError, "takes no value");
  EXPECT_FAILS(bytes.pad({{kMax, 1}}, PadMode::Wrap), OverflowError, "pad");
  EXPECT_FAILS(parse_pad_mode("mirror"), ValueError, "constant, reflect");
}

TEST(Joins, RollAndTileMatchNumPy) {
  const Tensor x = counting({2, 3});
  EXPECT_EQ(values(x.roll({1})), Cells({5, 0, 1, 2, 3, 4}));
  EXPECT_EQ(values(x.roll({1}, {0, -1})), Cells({5, 3, 4, 2, 0, 1}));
  EXPECT_EQ(values(x.roll({-kMax - 1}, {1})), values(x.roll({1}, {1})));
  EXPECT_EQ(zeros({3, 0, 2}).roll({1}, {1}).copy().shape(), Shape({3, 0, 2}));
  EXPECT_EQ(x.tile({2}).shape(), Shape({2, 6}));
  EXPECT_EQ(x.tile({2, 0, 1}).shape(), Shape({2, 0, 3}));
  EXPECT_EQ(values(row({1, 2}).tile({2, 1})), Cells({1, 2, 1, 2}));
  EXPECT_FAILS(x.roll({1, 2}, {0}), ValueError, "one per axis");
  EXPECT_FAILS(x.tile({-1}), ValueError, "negative");
  EXPECT_FAILS(x.tile({kMax}), OverflowError, "tile");
}

TEST(Joins, ConcatAndStackCheckTheirPieces) {
  EXPECT_EQ(values(concat({row({1}), row({}), row({2, 3})})), Cells({1, 2, 3}));
  EXPECT_EQ(values(stack({row({1, 2}), row({3, 4})}, -1)), Cells({1, 3, 2, 4}));
  EXPECT_EQ(values(stack({row({1})[0], row({2})[0]})), Cells({1, 2}));
  EXPECT_FAILS(concat({}), ValueError, "no tensors");
  EXPECT_FAILS(concat({zeros({2, 3}), zeros({2, 4})}), ValueError, "tensor 1 has shape (2, 4)");
  EXPECT_FAILS(concat({zeros({2, 3}), zeros({2})}, 1), ValueError, "tensor 1 has shape (2,)");
  EXPECT_FAILS(stack({zeros({2}), zeros({3})}), ValueError, "must be equal");
  EXPECT_EQ(concat({zeros({2}, float32), row({1})}).dtype(), float64);
  EXPECT_FAILS(concat({zeros({2}, float8_e5m2), row({1})}), TypeError,
               "concat: float8_e5m2 is only stored");
  EXPECT_FAILS(concat({zeros({})}), AxisError, "no axis 0");
}

TEST(Bitcast, TakesUpOrAddsTheLastAxis) {
  const Tensor rgba = from_array<std::uint8_t>({1, 0, 0, 0, 0, 1, 0, 0}, {2, 4});
  EXPECT_EQ(values(rgba.bitcast(uint32)), Cells({1, 256}));
  EXPECT_EQ(rgba.bitcast(uint32).strides(), Strides{1});
  const Tensor pairs = full({1}, std::complex<float>(1, 2)).bitcast(float32);
  EXPECT_EQ(pairs.shape(), Shape({1, 2}));
  EXPECT_EQ(values(pairs), Cells({1, 2}));
  EXPECT_FAILS(rgba.bitcast(uint16), ValueError, "last axis has size 2");
}

TEST(Bitcast, IsAViewWhateverTheStrides) {
  const Tensor bytes = zeros({2, 5}, uint8);
  const Tensor swapped = bytes[{ellipsis, Slice{4, 0, -1}}].bitcast(uint32);
  EXPECT_FALSE(swapped.strides());
  swapped.set({1}, 0x01020304);
  EXPECT_EQ(values(bytes[1]), Cells({0, 1, 2, 3, 4}));
  swapped.assign(from_array({1.0, 2.0}, {2}));
  EXPECT_EQ(values(bytes[{ellipsis, 4}]), Cells({1, 2}));
  EXPECT_TRUE(swapped.bitcast(uint8).strides());
}

TEST(Bitcast, BetweenTwoCastsMayPassThroughASmallerType) {
  const Tensor bytes = counting({600}, int16).astype(int32).bitcast(uint8).astype(uint8);
  EXPECT_EQ(values(bytes.bitcast(int32).astype(int64)), values(counting({600})));
}

TEST(Bitcast, MixesWithEveryOperation) {
  const ScopedTuning tuning(ScopedTuning::miniature());
  for (int seed = 0; seed < seeds(3000); ++seed) {
    Random random(seed);
    Tensor lazy = counting(random.shape(3, Cells{2, 4, 6, 8, 12}, 300), int32);
    Tensor eager = lazy.copy();
    std::string text;
    for (int round = 0; round < 3; ++round) {
      const Chain chain(random, Oracle::numbered(lazy.shape()), Moves::kTensor, 2,
                        4 * lazy.size() + 8);
      const DType dtype = random.pick(std::vector{uint8, int16, uint32, int64});
      const Index parts = std::max(1, itemsize(dtype) / itemsize(lazy.dtype()));
      const bool casts = random.one_in(4) || chain.oracle.size() % parts != 0;
      const auto retype = [&](const Tensor& x) {
        if (casts) return x.astype(dtype);
        return (parts > 1 ? x.reshape({x.size() / parts, parts}) : x).bitcast(dtype);
      };
      text += fmt::format("{} {} {}; ", chain.text, casts ? "astype" : "bitcast", name(dtype));
      lazy = retype(chain.apply(lazy));
      eager = retype(chain.apply(eager).copy()).copy();
      ASSERT_EQ(values(lazy), values(eager)) << "seed " << seed << ": " << text;
      const Subscript part = Slice{lazy.size() / 3, lazy.size() / 2};
      ASSERT_EQ(values(lazy.reshape({-1})[part]), values(eager.reshape({-1})[part]))
          << "seed " << seed << ": " << text;
      ASSERT_EQ(values(lazy.copy()), values(eager)) << "seed " << seed << ": " << text;
    }
  }
}

TEST(Astype, FloatsSaturateAndIntegersWrap) {
  const Tensor floats = from_array({-1e30, -1.9, 1.9, 300.0, 1e30, std::nan("")}, {6});
  EXPECT_EQ(values(floats.astype(uint8)), Cells({0, 0, 1, 255, 255, 0}));
  EXPECT_EQ(values(floats), Cells({-kMax - 1, -1, 1, 300, kMax, 0}));
  EXPECT_EQ(values(floats.astype(bool_)), Cells(6, 1));
  EXPECT_EQ(values(row({-1, 300}).astype(uint8)), Cells({255, 44}));
  EXPECT_EQ(values(full({1}, 7, uint8).bitcast(bool_).astype(bool_).bitcast(uint8)), Cells{1});
}

}  // namespace
}  // namespace plica::testing
