#include <limits>

#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

constexpr Index kHuge = Index{1} << 40;
constexpr Index kMax = std::numeric_limits<Index>::max();

Cells cells(const std::optional<View>& view) { return view ? cells_of(Layout(*view)) : Cells{}; }
View reshaped(const View& view, const Shape& shape) { return view.reshape(shape).value_or(View()); }

TEST(View, ReadsItsParts) {
  const View view({2, 3}, {10, -1}, 5, {{0, 2}, {1, 3}});
  EXPECT_EQ(view.numel(), 6);
  EXPECT_EQ(view.dim(-1), 3);
  EXPECT_EQ(view.stride(0), 10);
  EXPECT_EQ(view.linear_index({1, 2}), 13);
  EXPECT_TRUE(view.is_valid({1, 1}));
  EXPECT_FALSE(view.is_valid({1, 0}));
  EXPECT_FALSE(view.is_valid({2, 1}));
  EXPECT_FALSE(view.plain_strides());
  EXPECT_FALSE(view.is_materializable());
  EXPECT_EQ(to_string(view), "(2, 3):(10, -1) offset 5 mask [0, 2) [1, 3)");
  EXPECT_FAILS(view.dim(2), AxisError, "axis 2 is out of range for rank 2");
  EXPECT_FAILS(view.linear_index({2, 0}), IndexError, "(2, 0)");
}

TEST(View, IsCanonical) {
  EXPECT_EQ(View({2, 3}, {3, 1}, 0, {{0, 2}, {0, 3}}), View({2, 3}));
  const View empty({0, 3}, {3, 1}, 7, {{0, 0}, {1, 2}});
  EXPECT_EQ(empty.offset(), 0);
  EXPECT_FALSE(empty.mask());
  EXPECT_EQ(View({4}).shrink({{1, 1}}).numel(), 0);
  EXPECT_EQ(View({1, 3}, {7, 1}).simplify(), View({1, 3}, {9, 1}).simplify());
}

TEST(View, ContiguityIgnoresUnitAxes) {
  EXPECT_TRUE(View({3, 1}).permute({1, 0}).is_contiguous());
  EXPECT_FALSE(View({2, 2}, {4, 1}).is_contiguous());
  EXPECT_TRUE(View({2, 3}, Order::F).is_contiguous(Order::F));
  EXPECT_FALSE(View({2, 3}, Order::F).is_contiguous(Order::C));
  EXPECT_FALSE(View({2}).pad({{0, 1}}).is_contiguous());
}

TEST(View, ReshapeKeepsGapsAndBroadcasts) {
  const View flat = reshaped(View().expand({2, 3}), {6});
  EXPECT_EQ(flat.strides(), Strides{0});
  EXPECT_FALSE(flat.is_contiguous());
  EXPECT_EQ(reshaped(View({4, 6}, {12, 2}), {3, 8}).strides(), Strides({16, 2}));
  EXPECT_EQ(reshaped(View({2, 3}, {6, 2}), {3, 2}).strides(), Strides({4, 2}));
  EXPECT_FALSE(View({2, 3}).permute({1, 0}).reshape({6}));
}

TEST(View, MasksThatStayBoxesSurviveAReshape) {
  EXPECT_EQ(reshaped(View({2, 3}).pad({{1, 0}, {0, 0}}), {9}).mask(), Ranges({{3, 9}}));
  EXPECT_FALSE(View({2, 3}).pad({{0, 0}, {1, 0}}).reshape({8}));
}

TEST(View, PaddingAloneStaysWithinItsShape) {
  for (const Index begin : {0, 7}) {
    const View cell = View({2}).pad({{3, 3}}).shrink({{begin, begin + 1}});
    EXPECT_EQ(cells(cell), Cells{kPadding});
    EXPECT_EQ(cell.mask(), Ranges({{0, 0}}));
    EXPECT_EQ(cells(cell.expand({4})), Cells(4, kPadding));
    EXPECT_EQ(cells(cell.reshape({})), Cells{kPadding});
  }
}

TEST(View, AWindowOverAMaskIsAViewOnlyIfTheMaskStaysABox) {
  const View padded = View({4}).pad({{2, 0}});
  EXPECT_EQ(cells(padded.window(0, 2, 2)), Cells({-1, -1, 0, 1, 2, 3}));
  EXPECT_FALSE(padded.window(0, 3, 1));
}

TEST(View, BadArgumentsAreNamed) {
  EXPECT_FAILS(View({0}).reshape({5}), ValueError, "(0,), which has 0 elements, into (5,)");
  EXPECT_FAILS(View({2, 3}).reshape({0}), ValueError, "6 elements");
  EXPECT_FAILS(View({2, 3}).reshape({-2, -3}), ValueError, "negative size -2");
  EXPECT_FAILS(View({0, 3}).expand({2, 7}), ValueError, "axis 0 has size 0");
  EXPECT_FAILS(View({1}).expand({-1}), ValueError, "negative");
  EXPECT_FAILS(View({-1}), ValueError, "negative");
  EXPECT_FAILS(View(Shape(65, 1)), ValueError, "limit of 64");
  EXPECT_FAILS(View({2}, {1, 1}), ValueError, "one per axis");
  EXPECT_FAILS(View({2}, {1}, 0, {{1, 3}}), ValueError, "mask [1, 3)");
  EXPECT_FAILS(View({2, 3}).permute({0, 0}), ValueError, "twice");
  EXPECT_FAILS(View({2, 3}).permute({0}), ValueError, "rank is 2");
  EXPECT_FAILS(View({2, 3}).flip({2}), AxisError, "use -2 to 1");
  EXPECT_FAILS(View({4}).shrink({{1, 5}}), IndexError, "[1, 5)");
  EXPECT_FAILS(View({4}).step({0}), ValueError, "step 0");
  EXPECT_FAILS(View({4}).pad({{-1, 0}}), ValueError, "negative padding");
  EXPECT_FAILS(View({4}).window(0, 5), ValueError, "size 5");
  EXPECT_FAILS(View({4}).window(0, 2, 0), ValueError, "step is 0");
  EXPECT_FAILS(View({4, 4}).diagonal(0, 1, -1), ValueError, "twice");
  EXPECT_FAILS(View({7}).merge(View({6})), IndexError, "positions 0 to 6");
}

TEST(View, OverflowIsAnError) {
  EXPECT_FAILS(View({kHuge, kHuge}), OverflowError, "overflows 64 bits");
  EXPECT_FAILS(View({kHuge, 0, kHuge}), OverflowError, "overflows 64 bits");
  EXPECT_FAILS(View({kHuge}, {kHuge}), OverflowError, "view");
  EXPECT_FAILS(View({2}, {1}, kMax), OverflowError, "view");
  EXPECT_FAILS(View({1}, {-kMax - 1}), OverflowError, "view");
  EXPECT_FAILS(View({2}).pad({{kMax, 0}}), OverflowError, "pad");
  EXPECT_FAILS(View({2}, {kHuge}).pad({{0, kHuge}}), OverflowError, "pad");
  EXPECT_FAILS(View({1, kHuge}).expand({kHuge, kHuge}), OverflowError, "expand");
  EXPECT_FAILS(View({kHuge}).window(0, kHuge / 2), OverflowError, "window");
}

TEST(View, ExtremeArgumentsThatFitAreAccepted) {
  EXPECT_EQ(cells(View({5, 2}).step({kMax, 1})), Cells({0, 1}));
  EXPECT_EQ(cells(View({3, 2}).window(0, 2, kMax)), Cells({0, 2, 1, 3}));
  EXPECT_EQ(View({3, 3}).diagonal(-kMax - 1).numel(), 0);
  EXPECT_EQ(View({kMax}).flip({0}).offset(), kMax - 1);
  const Index half = -(Index{1} << 62);
  EXPECT_EQ(reshaped(View({2}, {half}), {1, 2}).flip({0}).strides(), Strides({0, half}));
}

TEST(View, ReshapeNeverMissesAViewThatExists) {
  int found = 0;
  for (int seed = 0; seed < seeds(20000); ++seed) {
    Random random(seed);
    const Shape shape = random.shape(4, Cells{1, 2, 2, 3, 4, 6}, 150);
    Strides strides = contiguous_strides(shape);
    Ranges mask;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (random.one_in(3)) strides[i] = random.between(-6, 12);
      const Index begin = random.one_in(8) ? random.between(0, shape[i] - 1) : 0;
      mask.push_back({begin, random.one_in(8) ? random.between(begin + 1, shape[i]) : shape[i]});
    }
    const View view(shape, strides, 1000, mask);
    const Shape to = random.factors(view.numel());
    const Oracle expected = Oracle{
        shape, [&](const Indices& index) {
          return view.is_valid(index) ? view.linear_index(index) : kPadding;
        }}.reshape(to);
    const std::optional<View> result = view.reshape(to);
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + to_string(view) + " to " + to_string(to));
    ASSERT_EQ(result.has_value(), is_one_view(expected));
    if (!result) continue;
    ASSERT_EQ(cells(result), expected.cells());
    ++found;
  }
  EXPECT_GT(found, seeds(20000) / 4);
}

}  // namespace
}  // namespace plica::testing
