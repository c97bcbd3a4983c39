// Which plan a chain gets, and that the rarer plans give the right values.
#include <fmt/core.h>

#include "support/chains.h"
#include "support/checks.h"
#include "support/planned.h"

namespace plica::testing {
namespace {

// Checks a chain against the oracle, and returns its plan.
template <class Move>
Planned checked_plan(const Shape& shape, Move move) {
  const Tensor result = move(counting(shape, int32));
  EXPECT_EQ(values(result.copy()), move(Oracle::numbered(shape)).cells());
  return Planned(result);
}

const auto kTransposeTwice = [](const auto& x) {
  return x.permute({1, 0}).reshape({1103, 1200}).permute({1, 0});
};

TEST(Planner, AReshapeAfterAPermuteIsOneBox) {
  const auto move = [](const auto& x) { return x.permute({2, 0, 1}).reshape({21, 100}); };
  EXPECT_EQ(checked_plan({6, 35, 10}, move).boxes(), 1);
}

TEST(Planner, BordersShareARegionWithTheirRows) {
  const Planned planned(zeros({4, 100, 100}, uint8).pad({{0, 0}, {1, 1}, {2, 2}}));
  EXPECT_EQ(planned.boxes(), 5);
  ASSERT_EQ(planned.regions().size(), 1);
  EXPECT_EQ(planned.regions()[0].box.sizes, Shape({4, 102, 104}));
}

TEST(Planner, BoxesThatShareLinesOfTheirSourceShareARegion) {
  const auto planes = [](const auto& x) { return x.roll({1}, {2}).permute({2, 0, 1}); };
  const Planned planned = checked_plan({100, 100, 3}, planes);
  EXPECT_EQ(planned.boxes(), 2);
  EXPECT_EQ(planned.regions().size(), 1);
}

TEST(Planner, APlanDoesNotGrowWithTheTensor) {
  const auto boxes = [](Index side) {
    const Tensor image = zeros({1}, uint8).expand({side * side}).reshape({side, side});
    return Planned(image.pad({{1, 1}, {1, 1}}).window(0, 3).window(1, 3)).boxes();
  };
  EXPECT_EQ(boxes(100), boxes(1000000));
}

TEST(Planner, AChainWithoutAffineSplitTakesTwoPasses) {
  EXPECT_EQ(checked_plan({1103, 1200}, kTransposeTwice).passes(), 2);
}

TEST(Planner, TwoPassesReplaceBoxesThatWasteTheirCacheLines) {
  const auto move = [](const auto& x) {
    return x.permute({1, 0}).reshape({10007, 31}).permute({1, 0});
  };
  EXPECT_EQ(checked_plan({10007, 31}, move).passes(), 2);
}

TEST(Planner, ASmallPartOfSuchAChainIsGathered) {
  const auto part = [](const auto& x) {
    if constexpr (requires { x.cells(); }) {
      return kTransposeTwice(x).slice({{0, 1200}, {0, 1103}}, {3, 2});
    } else {
      return kTransposeTwice(x)[{Slice{.step = 3}, Slice{.step = 2}}];
    }
  };
  EXPECT_EQ(checked_plan({1103, 1200}, part).count<plan::Gather>(), 1);
  const Tensor halves = part(counting({1103, 1200}).astype(float64)).astype(int32);
  EXPECT_EQ(Planned(halves).count<plan::Gather>(), 1);
  EXPECT_EQ(values(halves), part(Oracle::numbered({1103, 1200})).cells());
}

TEST(Planner, LongAffineRunsNeedNoSecondPass) {
  const Tensor rows = counting({1200, 1104}, int32).shrink({{0, 1200}, {0, 1103}});
  const Tensor result = rows.reshape({1103, 1200}).flip({0});
  EXPECT_EQ(Planned(result).passes(), 1);
  EXPECT_EQ(Planned(result).count<plan::Gather>(), 1);
  const Oracle expected = Oracle::numbered({1200, 1104}).slice({{0, 1200}, {0, 1103}}, {1, 1});
  EXPECT_EQ(values(result.copy()), expected.reshape({1103, 1200}).flip({0}).cells());
}

TEST(Planner, ARollOfManyAxesStaysWithinTheBudgetOfBoxes) {
  const Axes axes = Random(0).permutation(12);
  const auto roll = [&](const auto& x) { return x.roll(Indices(12, 1), axes); };
  EXPECT_EQ(checked_plan(Shape(12, 3), roll).passes(), 2);
}

TEST(Planner, ADestinationWithoutAffineSplitIsScatteredTo) {
  const Tensor memory = zeros({1103, 1200}, int32);
  const Tensor numbers = counting({1200, 1103}, int32);
  kTransposeTwice(memory).assign(numbers);
  EXPECT_EQ(values(kTransposeTwice(memory)), values(numbers));
}

// Few random chains have enough boxes to be gathered, so these start from one that has.
TEST(Planner, AValueThatDoesNotSplitAlongItsDestinationTakesTwoPasses) {
  const auto regrouped = [](const auto& x) {
    return x.permute({4, 3, 0, 2, 1}).reshape({2, 3, 502, 17, 16});
  };
  const Tensor value = regrouped(counting({17, 3, 2, 502, 16}, int32));
  const Planned planned(value, Order::F);
  EXPECT_EQ(planned.passes(), 2);
  EXPECT_EQ(planned.count<plan::Gather>(), 0);
  EXPECT_EQ(values(value.copy(Order::F)), regrouped(Oracle::numbered({17, 3, 2, 502, 16})).cells());
}

TEST(Planner, GathersFollowEveryOperation) {
  const Tensor source = counting({1103, 1200}, int32);
  Index gathers = 0;
  for (int seed = 0; seed < seeds(40); ++seed) {
    Random random(seed);
    const Chain below(random, Oracle::numbered({1103, 1200}), Moves::kTensor, 3, 4000000);
    const Index step = below.oracle.size() / 5000 * 2 + 1;
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, below.text));
    const Tensor result = below.apply(source).reshape({-1})[Slice{.step = step}];
    Cells expected = below.oracle.reshape({below.oracle.size()})
                         .slice({{0, below.oracle.size()}}, {step})
                         .cells();
    for (Index& cell : expected) cell = std::abs(cell);
    ASSERT_EQ(values(result), expected);
    gathers += Planned(result).count<plan::Gather>();
  }
  EXPECT_GT(gathers, 0);
}

TEST(Planner, ThousandsOfPiecesAreOnePass) {
  std::vector<Tensor> columns;
  const Tensor matrix = counting({3000, 20});
  columns.reserve(3000);
  for (Index i = 0; i < 3000; ++i) columns.push_back(matrix[i]);
  const Tensor transposed = stack(columns, 1);
  const Planned planned(transposed);
  EXPECT_EQ(planned.passes(), 1);
  EXPECT_EQ(planned.boxes(), 3000);
  EXPECT_EQ(values(transposed), values(matrix.permute({1, 0})));
}

TEST(Planner, EachPieceOfAJoinCanTakeAPassOfItsOwn) {
  const Tensor piece = counting({101, 103}, int32).transpose().reshape({101, 103}).transpose();
  const Tensor stacked = stack(std::vector(100, piece));
  EXPECT_GT(Planned(stacked).passes(), 1);
  EXPECT_EQ(values(stacked), values(piece.expand({100, 103, 101})));
}

TEST(Planner, ADeepStackOfViewsIsPlannedWithoutRecursion) {
  Tensor tensor = counting({37, 41});
  Cells expected = values(tensor);
  for (int i = 0; i < 300; ++i) {
    tensor = tensor.permute({1, 0}).flip({0}).reshape({37, 41});
    const Cells old = expected;
    for (Index k = 0; k < 37 * 41; ++k) expected[k] = old[k % 37 * 41 + 40 - k / 37];
  }
  EXPECT_EQ(values(tensor), expected);
}

TEST(Planner, SeveralResultsShareTheWorkUnderThem) {
  const Tensor x = counting({100, 1000}, float32);
  const Tensor middle = mean(x, 0);
  const Planned planned({x - middle, x + middle});
  EXPECT_EQ(planned.plan().results, 2);
  EXPECT_EQ(planned.count<plan::Reduction>(), Planned(middle).count<plan::Reduction>());
}

}  // namespace
}  // namespace plica::testing
