// Work and memory grow as the job does. These count, and bench/growth.py times.
#include <memory>

#include "schedule/recent.h"
#include "support/checks.h"
#include "support/planned.h"

namespace plica::testing {
namespace {

class Growth : public ::testing::Test {
 protected:
  Growth() { schedule::forget_recent(); }
};

// A tensor, and a way to see whether its memory has been freed.
std::pair<Tensor, std::weak_ptr<void>> watched(const Tensor& values) {
  const Tensor own = values.copy();
  return {own, Internals::operand("watch", own).source};
}

TEST_F(Growth, RowsOfOneResultSoonStopComputingWhatIsUnderThem) {
  using Work = Tensor (*)(const Tensor&);
  const Work works[] = {[](const Tensor& x) { return x - mean(x, 0); },
                        [](const Tensor& x) { return x - max(x); },
                        [](const Tensor& x) { return cumulative_sum(x, 0); },
                        [](const Tensor& x) { return cumulative_sum(x, 0) * 2; }};
  for (const Index rows : {100, 2000}) {
    for (const Work work : works) {
      const Tensor x = counting({rows, 2100}, float64);
      const Tensor expected = work(x).copy();
      const Tensor result = work(x);
      for (Index i = 0; i < 3; ++i) EXPECT_EQ(values(result[i]), values(expected[i]));
      if (!result.is_pending()) continue;
      const Planned next(result[3]);
      EXPECT_EQ(next.count<plan::Reduction>() + next.count<plan::Call>(), 0) << &work - works;
    }
  }
}

TEST_F(Growth, AStackOfSumsIsPlannedInProportion) {
  const auto size_of_plan = [](Index rows) {
    const Tensor x = counting({rows, 300});
    std::vector<Tensor> sums;
    sums.reserve(rows);
    for (Index i = 0; i < rows; ++i) sums.push_back(sum(x[i]));
    const Tensor stacked = stack(sums);
    const Index passes = Planned(stacked).passes();
    EXPECT_EQ(values(stacked), values(sum(x, 1)));
    return passes;
  };
  EXPECT_LE(size_of_plan(2000), 2 * size_of_plan(200) + schedule::tuning().most_recent);
}

TEST_F(Growth, ABatchByIndexComputesOnlyItsRows) {
  const Tensor bytes = counting({5000, 100}, uint8);
  const Tensor scaled = bytes.astype(float32) / 255;
  for (Index first = 0; first < 320; first += 32) {
    const Tensor rows = (arange(first, first + 32) * 13).copy();
    const Tensor batch = take(scaled, rows, 0);
    const Planned planned(batch);
    for (const plan::Pass& pass : planned.plan().passes) EXPECT_LE(pass.size, batch.size());
    EXPECT_EQ(values(round(batch * 255)), values(take(bytes, rows, 0)));
  }
  EXPECT_TRUE(scaled.is_pending());
}

TEST_F(Growth, SmallResultsDoNotKeepTheirBatchesAlive) {
  std::vector<Tensor> means;
  std::vector<std::weak_ptr<void>> batches;
  for (int i = 0; i < 40; ++i) {
    const auto [batch, memory] = watched(full({1 << 17}, i, float32));
    means.push_back(i % 2 == 0 ? mean(batch) : max(batch * 2) / 2);
    batches.push_back(memory);
    EXPECT_LE(std::ranges::count(batches, false, &std::weak_ptr<void>::expired), 2) << i;
  }
  EXPECT_EQ(values(stack(means)), Oracle::numbered({40}).cells());
}

TEST_F(Growth, ALongLoopLetsGoOfItsFirstStateAndHasABoundedPlan) {
  auto [state, first] = watched(zeros({3000}, int64));
  for (int step = 0; step < 2000; ++step) {
    state = maximum(state.roll({1}), state) + 1;
    if (step % 97 == 0) {
      ASSERT_LE(Planned(state).passes(), schedule::tuning().most_recent);
    }
  }
  EXPECT_TRUE(first.expired());
  EXPECT_EQ(values(state), Cells(3000, 2000));
}

TEST_F(Growth, ALoopWhoseScalarIsReadKeepsItsState) {
  Tensor state = zeros({40000}, int64);
  for (int step = 0; step < 30; ++step) {
    const Tensor before = std::exchange(state, maximum(state.roll({1}), state) + 1);
    ASSERT_EQ(sum(state - before).item<Index>(), 40000);
    ASSERT_TRUE(step < 3 || !state.is_pending()) << step;
  }
}

TEST_F(Growth, AGrowingStackOfViewsHasABoundedPlanAndStaysAView) {
  const Tensor memory = counting({3010});
  Tensor view = memory[{Slice{.start = 10}}].flip({0});
  Oracle expected = Oracle::numbered({3000}, 10).flip({0});
  std::vector<std::pair<Tensor, Cells>> results;
  for (int step = 0; step < 40; ++step) {
    view = view.reshape({50, 60}).transpose().reshape({-1});
    expected = expected.reshape({50, 60}).permute({1, 0}).reshape({3000});
    // Skipped steps make a table span several views.
    if (step > 20 && step < 35) continue;
    ASSERT_EQ(values(view), expected.cells()) << step;
    results.emplace_back(view + 0, expected.cells());
    if (step > 6) {
      ASSERT_LE(Planned(results.back().first).passes(), 2) << step;
    }
  }
  EXPECT_GT(view.layout().depth(), 20);
  view += 1;
  EXPECT_EQ(values(view - 1), expected.cells());
  EXPECT_EQ(values(memory[{Slice{9, 12}}]), (Cells{9, 11, 12}));
  for (const auto& [result, cells] : results) EXPECT_EQ(values(result), cells);

  // Another stack over the same memory does not use that table.
  view = memory[{Slice{.stop = 3000}}];
  Tensor copied = view.copy();
  for (int step = 0; step < 10; ++step) {
    view = view.reshape({40, 75}).transpose().reshape({-1});
    copied = copied.reshape({40, 75}).transpose().copy();
  }
  EXPECT_EQ(values(view), values(copied));
}

}  // namespace
}  // namespace plica::testing
