#include <fmt/core.h>

#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

TEST(Layout, MovesComposeInOneView) {
  const Layout flipped = Layout({2, 2}).flip({0}).flip({1});
  EXPECT_EQ(flipped.strides(), Strides({-2, -1}));
  EXPECT_EQ(flipped.offset(), 3);
  EXPECT_EQ(Layout({2, 2, 2}).permute({1, 0, 2}).permute({0, 2, 1}).strides(), Strides({2, 1, 4}));
  const Layout padded = Layout({3}).pad({{2, 0}});
  EXPECT_EQ(padded.offset(), -2);
  EXPECT_EQ(padded.top().mask(), Ranges({{2, 5}}));
  EXPECT_FALSE(padded.strides());
  EXPECT_TRUE(padded.is_materializable());
}

TEST(Layout, StacksOnlyWhileNoViewWillDo) {
  const Layout flat = Layout({2, 3}).permute({1, 0}).reshape({6});
  EXPECT_EQ(flat.views().size(), 2);
  EXPECT_FALSE(flat.strides());
  EXPECT_FALSE(flat.compose());
  EXPECT_FALSE(flat.is_contiguous());
  EXPECT_EQ(cells_of(flat), Cells({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(to_string(flat), "(6,):(1,) over (3, 2):(1, 3)");

  const Layout back = flat.reshape({3, 2}).permute({1, 0});
  EXPECT_EQ(back.views().size(), 1);
  EXPECT_TRUE(back.is_contiguous());
}

TEST(Layout, MergesAcrossCarries) {
  const Layout first = Layout({10, 9, 4}, {140, 11, 13}).push(View({6}, {9}));
  EXPECT_EQ(cells_of(first), Cells({0, 35, 70, 105, 140, 175}));
  EXPECT_EQ(first.depth(), 2);
  EXPECT_EQ(first.simplify(), Layout({6}, {35}));

  const Layout second = Layout({3, 2, 2}, {9, 3, 3}).push(View({4}, {3}, 1));
  EXPECT_EQ(cells_of(second), Cells({3, 9, 15, 21}));
  EXPECT_EQ(second.compose(), View({4}, {6}, 3));
}

TEST(Layout, PushRefusesPositionsOutsideTheLayout) {
  EXPECT_FAILS(Layout({6}).push(View({3}, {3})), IndexError, "positions 0 to 6");
  EXPECT_FAILS(Layout({6}).push(View({2}, {-1})), IndexError, "positions -1 to 0");
  EXPECT_EQ(cells_of(Layout({2}).push(View({2}).pad({{1, 1}}))), Cells({-1, 0, 1, -1}));
}

// Returns the share of chains that one view can express, but that stay a stack.
double missed_merges(Moves moves, const Cells& sizes, Index most_elements, int count) {
  int mergeable = 0;
  int missed = 0;
  for (int seed = 0; seed < count && !::testing::Test::HasFailure(); ++seed) {
    Random random(seed);
    const Shape shape = random.shape(4, sizes, most_elements);
    const Chain chain(random, Oracle::numbered(shape), moves, 8, 2 * most_elements);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, chain.text));
    const Layout layout = chain.apply(Layout(shape));
    EXPECT_EQ(layout.shape(), chain.oracle.shape);
    EXPECT_EQ(cells_of(layout), chain.oracle.cells());
    if (!is_one_view(chain.oracle)) continue;
    ++mergeable;
    missed += layout.depth() > 1 ? 1 : 0;
  }
  fmt::print("{} of {} mergeable chains stayed a stack\n", missed, mergeable);
  return static_cast<double>(missed) / mergeable;
}

TEST(Layout, RandomChainsAreRightAndRarelyMissAMerge) {
  EXPECT_LE(missed_merges(Moves::kUnmasked, {1, 2, 3, 4, 5, 6}, 200, seeds(10000)), 1.0 / 200);
  EXPECT_LE(missed_merges(Moves::kLayout, {1, 2, 3, 4, 5, 6}, 200, seeds(10000)), 1.0 / 200);
  EXPECT_LE(missed_merges(Moves::kLayout, {2, 7, 12, 16, 45, 100}, 3000, seeds(1000)), 1.0 / 200);
}

TEST(Layout, MergingArbitraryPairsIsNeverWrongAndRarelyMisses) {
  int mergeable = 0;
  int missed = 0;
  for (int seed = 0; seed < seeds(20000); ++seed) {
    Random random(seed);
    const auto random_view = [&](const Shape& shape) {
      const Chain chain(random, Oracle::numbered(shape), Moves::kLayout, 3, 200);
      return chain.apply(Layout(shape));
    };
    const Layout below = random_view(random.shape(3, Cells{2, 3, 4, 5, 6}, 100));
    const Layout above = random_view(random.factors(below.numel()));
    if (below.depth() > 1 || above.depth() > 1) continue;
    const Layout stack = below.push(above.top());
    const Oracle oracle{stack.shape(), [&](const Indices& index) {
                          return stack.position(index).value_or(kPadding);
                        }};
    const std::optional<View> merged = above.top().merge(below.top());
    if (merged) {
      ASSERT_EQ(cells_of(Layout(*merged)), oracle.cells())
          << "seed " << seed << ": " << to_string(stack);
    }
    if (!is_one_view(oracle)) continue;
    ++mergeable;
    missed += merged ? 0 : 1;
  }
  fmt::print("{} of {} mergeable pairs were missed\n", missed, mergeable);
  EXPECT_LE(missed * 200, mergeable);
}

}  // namespace
}  // namespace plica::testing
