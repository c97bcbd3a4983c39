#include <fmt/core.h>

#include "support/symbolic_chains.h"

namespace plica::testing {
namespace {

using Splices = std::vector<Splice>;

Reshape simplest(const Reshape& reshape) { return reshape.simplify().value_or(reshape); }

TEST(Splice, BuildersSayWhichAxesChange) {
  const Dim a("a");
  const Dim b("b");
  EXPECT_EQ(Reshape::whole({a, 6}, {a, 2, 3}).splices(), Splices({{0, 2, {a, 2, 3}}}));
  EXPECT_EQ(Reshape::outer({a, b, 5}, 2, {a * b}).to(), Dims({a * b, 5}));
  const Reshape inner = Reshape::inner({a, 6}, 1, {2, 3});
  EXPECT_EQ(inner.lifted({b}), Reshape({b, a, 6}, {{2, 1, {2, 3}}}));
  EXPECT_EQ(inner.inverse(), Reshape({a, 2, 3}, {{1, 2, {6}}}));
  EXPECT_EQ(to_string(inner), "(a, 6) with (1, 1, (2, 3))");
  EXPECT_FALSE(inner.is_coercion());
  EXPECT_TRUE(Reshape::coercion({a, 6}, {b, 6}).is_coercion());
  EXPECT_EQ((Splice{1, 0, {1}}).apply({a, b}), Dims({a, 1, b}));

  EXPECT_FAILS(Reshape::coercion({2, 3}, {3, 2}), ValueError, "(2, 3) cannot be (3, 2)");
  EXPECT_FAILS(Reshape::whole({a, 6}, {a, 5}), ValueError, "6*a elements");
  EXPECT_FAILS(Reshape::inner({a}, 2, {a}), AxisError, "no run of length 2");
  EXPECT_FAILS((Splice{-1, 1, {a}}).apply({a}), AxisError, "from axis -1");
}

TEST(Splice, CancelsOnlyTrueInverses) {
  EXPECT_EQ(simplest({{6, 5, 77}, {{0, 1, {2, 3}}, {3, 1, {7, 11}}, {0, 2, {6}}}}).splices(),
            Splices({{2, 1, {7, 11}}}));
  const Reshape overlapping({4, 2, 3}, {{0, 1, {2, 2}}, {2, 2, {6}}});
  EXPECT_EQ(overlapping.to(), Dims({2, 2, 6}));
  EXPECT_EQ(simplest(overlapping).to(), Dims({2, 2, 6}));
  const Reshape unit = simplest({{2, 3, 1}, {{0, 2, {6}}, {0, 2, {2, 3}}}});
  EXPECT_EQ(unit.to(), Dims({2, 3}));
  EXPECT_EQ(unit.splices(), Splices({{2, 1, {}}}));
}

TEST(Splice, SimplifiesEachKindOfPair) {
  const Dim a("a");
  const Dim b("b");
  const Dim c("c");
  const auto simple = [](const Dims& from, const Splices& splices) {
    return simplest({from, splices}).splices();
  };
  EXPECT_EQ(simple({a, b}, {{1, 1, {b}}}), Splices());
  EXPECT_EQ(simple({a, 6, b}, {{0, 3, {a, 2, 3, b}}}), Splices({{1, 1, {2, 3}}}));
  EXPECT_EQ(simple({a}, {{0, 1, {b * c}}, {0, 1, {b, c}}}), Splices({{0, 1, {b, c}}}));
  EXPECT_EQ(simple({a, b}, {{0, 2, {a * b}}, {0, 1, {c}}}), Splices({{0, 2, {c}}}));
  EXPECT_EQ(simple({a, b}, {{0, 2, {a * b}}, {0, 1, {a, b}}}), Splices());
  EXPECT_EQ(simple({a * b * c}, {{0, 1, {a, b * c}}, {1, 1, {b, c}}}),
            Splices({{0, 1, {a, b, c}}}));
  EXPECT_EQ(simple({a, b, c}, {{1, 2, {b * c}}, {0, 2, {a * b * c}}}),
            Splices({{0, 3, {a * b * c}}}));
  EXPECT_EQ(simple({a, b}, {{0, 2, {a * b}}, {0, 1, {b, a}}}), Splices({{0, 2, {b, a}}}));
  EXPECT_EQ(simple({4, a, b}, {{1, 2, {a * b}}, {0, 1, {2, 2}}}),
            Splices({{0, 1, {2, 2}}, {2, 2, {a * b}}}));
  EXPECT_FALSE(Reshape({a, 6}, {{1, 1, {2, 3}}}).simplify());
}

TEST(Splice, InterchangesWhenBlocksStayWhole) {
  const Dim a("a");
  const Dim b("b");
  const Dim c("c");
  EXPECT_FALSE(interchange(Reshape::whole({2, 2, 3}, {2, 3, 2}), {0, 2, 1}));
  const PermuteThenReshape none{{}, Reshape({}, {})};
  const auto groups = interchange(Reshape::whole({a, b, c}, {a, b * c}), {1, 0}).value_or(none);
  EXPECT_EQ(groups.axes, Axes({1, 2, 0}));
  EXPECT_EQ(groups.reshape.to(), Dims({b * c, a}));
  const Reshape batched = Reshape::whole({a, b, 2, 3}, {a * b, 6}).lifted({c, 5});
  EXPECT_EQ(interchange(batched, {0, 1, 3, 2}).value_or(none).axes, Axes({0, 1, 4, 5, 2, 3}));

  const auto split = interchange({1, 0}, Reshape({6, a}, {{0, 1, {2, 3}}}))
                         .value_or(ReshapeThenPermute{none.reshape, {}});
  EXPECT_EQ(split.reshape, Reshape({a, 6}, {{1, 1, {2, 3}}}));
  EXPECT_EQ(split.axes, Axes({1, 2, 0}));
  EXPECT_FALSE(interchange({1, 0}, Reshape::whole({b, a}, {a * b})));
  EXPECT_FAILS(interchange(batched, {0, 0, 1, 2}), ValueError, "axis 0 appears twice");
}

TEST(Splice, IndicesFlattenForIntegersAndSymbols) {
  EXPECT_EQ(slice_sizes({2, 3, 4}), Indices({24, 12, 4, 1}));
  EXPECT_EQ(slice_sizes(Shape()), Indices({1}));
  EXPECT_EQ(flatten_index({1, 2, 3}, {2, 3, 4}), 23);
  EXPECT_EQ(unflatten_index(23, {2, 3, 4}), Indices({1, 2, 3}));
  EXPECT_EQ(reshape_index({1, 0}, {2, 3}, {3, 2}), Indices({1, 1}));
  EXPECT_FAILS(unflatten_index(24, {2, 3, 4}), IndexError, "24 lies outside");
  EXPECT_FAILS(flatten_index({2, 0}, {2, 3}), IndexError, "lies outside");
  EXPECT_FAILS(reshape_index({0}, {6}, {5}), ValueError, "cannot fit");

  const Dim n("n");
  const Dim i("i");
  const Dim j("j", 0, 3);
  EXPECT_EQ(slice_sizes({n, 4}), Dims({4 * n, 4, 1}));
  EXPECT_EQ(flatten_index({i, j}, {n, 4}), 4 * i + j);
  EXPECT_EQ(unflatten_index(4 * i + j, {n, 4}), Dims({i, j}));
  EXPECT_EQ(reshape_index({i, j}, {n, 4}, {n, 2, 2}), Dims({i, floor_div(j, 2), j % 2}));
  EXPECT_EQ(Reshape({4, n}, {{0, 1, {2, 2}}}).carry({j, i}), Dims({floor_div(j, 2), j % 2, i}));
}

TEST(Splice, RandomListsKeepTheirShapeAndMeaningWhenSimplified) {
  for (int seed = 0; seed < seeds(600) && !HasFailure(); ++seed) {
    Random random(seed);
    const SymbolicChain chain(random, SymbolicMoves::kSplices, 6);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, to_string(chain.transform)));
    const Reshape reshape(chain.transform.input_shape(), chain.splices);
    const Reshape simple = simplest(reshape);
    EXPECT_EQ(simple.to(), reshape.to());
    EXPECT_FALSE(simple.simplify());

    // Each splice keeps its own elements, so an index stays at its row-major number.
    const Oracle from = Oracle::numbered(bound(reshape.from(), chain.witness));
    const Oracle to = from.reshape(bound(reshape.to(), chain.witness));
    const Index flat = random.between(0, from.size() - 1);
    const Indices index = from.index_of(flat);
    EXPECT_EQ(to.cell(bound(simple.carry({index.begin(), index.end()}), chain.witness)), flat);
  }
}

TEST(Splice, EveryInterchangeOnOfferAgreesWithTheOracle) {
  int offered = 0;
  for (int seed = 0; seed < seeds(600) && !HasFailure(); ++seed) {
    Random random(seed);
    const SymbolicChain chain(random, SymbolicMoves::kSplices, 3);
    const Reshape reshape(chain.transform.input_shape(), chain.splices);
    const auto numbered = [&](const Dims& shape) {
      return Oracle::numbered(bound(shape, chain.witness));
    };
    const auto expect_same = [](const Oracle& a, const Oracle& b) {
      EXPECT_EQ(a.shape, b.shape);
      EXPECT_EQ(a.cells(), b.cells());
    };
    const Axes after = random.permutation(std::ssize(reshape.to()));
    const Axes before = random.permutation(std::ssize(reshape.from()));
    SCOPED_TRACE(fmt::format("seed {}: {} after {}, before {}", seed, to_string(chain.transform),
                             to_string(before), to_string(after)));
    if (const auto swapped = interchange(reshape, after)) {
      const Oracle permuted = numbered(reshape.from()).permute(swapped->axes);
      EXPECT_EQ(permuted.shape, numbered(swapped->reshape.from()).shape);
      expect_same(permuted.reshape(numbered(swapped->reshape.to()).shape),
                  numbered(reshape.to()).permute(after));
      ++offered;
    }
    if (const auto swapped = interchange(before, reshape)) {
      const Oracle permuted = numbered(swapped->reshape.from()).permute(before);
      EXPECT_EQ(permuted.shape, numbered(reshape.from()).shape);
      expect_same(numbered(swapped->reshape.to()).permute(swapped->axes),
                  permuted.reshape(numbered(reshape.to()).shape));
      ++offered;
    }
  }
  EXPECT_GT(offered, seeds(600));
}

}  // namespace
}  // namespace plica::testing
