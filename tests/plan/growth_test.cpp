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

}  // namespace
}  // namespace plica::testing
