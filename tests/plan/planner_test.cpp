// Which plan a chain gets, as `explain` shows it, and that the rarer plans give the right values.
#include <fmt/core.h>

#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

// Checks a chain against the oracle, and returns its plan.
template <class Move>
std::string checked_plan(const Shape& shape, Move move) {
  const Tensor result = move(counting(shape, int32));
  EXPECT_EQ(values(result.copy()), move(Oracle::numbered(shape)).cells());
  return explain(result);
}

const auto kTransposeTwice = [](const auto& x) {
  return x.permute({1, 0}).reshape({1103, 1200}).permute({1, 0});
};

TEST(Planner, ExplainShowsViewsBoxesKernelAndBytes) {
  const std::string text = explain(zeros({64, 128}, float32).permute({1, 0}));
  EXPECT_THAT(text, HasSubstr("view (128, 64):(1, 128)"));
  EXPECT_THAT(text, HasSubstr("box (128, 64) to (64, 1) from input 1 (1, 128)"));
  EXPECT_THAT(text, HasSubstr("kernel: transpose"));
  EXPECT_THAT(text, HasSubstr("reads 32.0 KiB, writes 32.0 KiB"));
  EXPECT_THAT(explain(zeros({2, 2})), HasSubstr("plan: none"));
  EXPECT_THAT(explain(zeros({64, 128}, float32, Order::F), Order::F), HasSubstr("kernel: rows"));
}

TEST(Planner, ExplainNeedsNoMemoryForTheResult) {
  EXPECT_THAT(explain(zeros({1}).expand({Index{1} << 50})), HasSubstr("writes 8.0 PiB"));
}

TEST(Planner, AReshapeAfterAPermuteIsOneBox) {
  EXPECT_THAT(checked_plan({6, 35, 10},
                           [](const auto& x) { return x.permute({2, 0, 1}).reshape({21, 100}); }),
              HasSubstr("1 box,"));
}

TEST(Planner, BordersShareARegionWithTheirRows) {
  const std::string text = explain(zeros({4, 100, 100}, uint8).pad({{0, 0}, {1, 1}, {2, 2}}));
  EXPECT_THAT(text, HasSubstr("5 boxes"));
  EXPECT_THAT(text, HasSubstr("region (4, 102, 104)"));
  EXPECT_EQ(text.find("region"), text.rfind("region"));
}

TEST(Planner, BoxesThatShareLinesOfTheirSourceShareARegion) {
  const auto planes = [](const auto& x) { return x.roll({1}, {2}).permute({2, 0, 1}); };
  const std::string text = checked_plan({100, 100, 3}, planes);
  EXPECT_THAT(text, HasSubstr("2 boxes"));
  EXPECT_EQ(text.find("region"), text.rfind("region"));
}

TEST(Planner, PlanesAreInterleavedTogether) {
  const Tensor plane = zeros({100, 100}, uint8);
  EXPECT_THAT(explain(stack({plane, plane, plane}, -1)), HasSubstr("from the tray, interleave"));
  EXPECT_THAT(explain(stack(std::vector(300, plane), -1)), HasSubstr("from the tray, transpose"));
}

// Threads take equal shares of the tiles, so with four tiles each none has a quarter more to do.
TEST(Planner, ManyThreadsShareTheWorkOfAShortOuterAxis) {
  set_num_threads(64);
  for (const Axes& axes : {Axes{0, 1, 2}, Axes{0, 2, 1}, Axes{1, 0, 2}, Axes{2, 1, 0}}) {
    const std::string text = explain(empty({2, 3, 1 << 22}, float32).permute(axes));
    EXPECT_THAT(text, HasSubstr("on 64 threads"));
    const std::size_t count = text.rfind(' ', text.find(" tiles of") - 1);
    EXPECT_GE(std::stoi(text.substr(count)), 4 * 64) << text;
  }
  set_num_threads(2);
}

TEST(Planner, APlanDoesNotGrowWithTheTensor) {
  const auto boxes = [](Index side) {
    const Tensor image = zeros({1}, uint8).expand({side * side}).reshape({side, side});
    const std::string text = explain(image.pad({{1, 1}, {1, 1}}).window(0, 3).window(1, 3));
    const std::size_t start = text.find("pass 1: ");
    return text.substr(start, text.find(',', start) - start);
  };
  EXPECT_EQ(boxes(100), boxes(1000000));
}

TEST(Planner, AChainWithoutAffineSplitTakesTwoPasses) {
  EXPECT_THAT(checked_plan({1103, 1200}, kTransposeTwice), HasSubstr("2 passes"));
}

TEST(Planner, TwoPassesReplaceBoxesThatWasteTheirCacheLines) {
  const auto move = [](const auto& x) {
    return x.permute({1, 0}).reshape({10007, 31}).permute({1, 0});
  };
  EXPECT_THAT(checked_plan({10007, 31}, move), HasSubstr("2 passes"));
}

TEST(Planner, ASmallPartOfSuchAChainIsGathered) {
  const auto part = [](const auto& x) {
    if constexpr (requires { x.cells(); }) {
      return kTransposeTwice(x).slice({{0, 1200}, {0, 1103}}, {3, 2});
    } else {
      return kTransposeTwice(x)[{Slice{.step = 3}, Slice{.step = 2}}];
    }
  };
  EXPECT_THAT(checked_plan({1103, 1200}, part), HasSubstr("gather"));
  const Tensor halves = part(counting({1103, 1200}).astype(float64)).astype(int32);
  EXPECT_THAT(explain(halves), HasSubstr("gather"));
  EXPECT_EQ(values(halves), part(Oracle::numbered({1103, 1200})).cells());
}

TEST(Planner, LongAffineRunsNeedNoSecondPass) {
  const Tensor rows = counting({1200, 1104}, int32).shrink({{0, 1200}, {0, 1103}});
  const Tensor result = rows.reshape({1103, 1200}).flip({0});
  EXPECT_THAT(explain(result), HasSubstr("1 pass\n"));
  EXPECT_THAT(explain(result), HasSubstr("affine runs"));
  const Oracle expected = Oracle::numbered({1200, 1104}).slice({{0, 1200}, {0, 1103}}, {1, 1});
  EXPECT_EQ(values(result.copy()), expected.reshape({1103, 1200}).flip({0}).cells());
}

TEST(Planner, ARollOfManyAxesStaysWithinTheBudgetOfBoxes) {
  const Axes axes = Random(0).permutation(12);
  const auto roll = [&](const auto& x) { return x.roll(Indices(12, 1), axes); };
  EXPECT_THAT(checked_plan(Shape(12, 3), roll), HasSubstr("2 passes"));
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
  EXPECT_THAT(explain(value, Order::F), AllOf(HasSubstr("2 passes"), Not(HasSubstr("gather"))));
  EXPECT_EQ(values(value.copy(Order::F)), regrouped(Oracle::numbered({17, 3, 2, 502, 16})).cells());
}

TEST(Planner, GathersFollowEveryOperation) {
  const Tensor source = counting({1103, 1200}, int32);
  int gathers = 0;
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
    gathers += explain(result).find("gather") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(gathers, 0);
}

TEST(Planner, ThousandsOfPiecesAreOnePass) {
  std::vector<Tensor> columns;
  const Tensor matrix = counting({3000, 20});
  columns.reserve(3000);
  for (Index i = 0; i < 3000; ++i) columns.push_back(matrix[i]);
  const Tensor transposed = stack(columns, 1);
  EXPECT_THAT(explain(transposed), HasSubstr("3000 boxes"));
  EXPECT_EQ(values(transposed), values(matrix.permute({1, 0})));
}

TEST(Planner, EachPieceOfAJoinCanTakeAPassOfItsOwn) {
  const Tensor piece = counting({101, 103}, int32).transpose().reshape({101, 103}).transpose();
  const Tensor stacked = stack(std::vector(100, piece));
  EXPECT_THAT(explain(stacked), HasSubstr(" passes"));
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

}  // namespace
}  // namespace plica::testing
