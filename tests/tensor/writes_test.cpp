// The rules about sharing, writing, pending work and release.
#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "support/chains.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

template <class Work>
void on_threads(int count, Work work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

TEST(Assign, WritesThroughAStackOfViews) {
  const Tensor matrix = zeros({2, 3}, int32);
  const Tensor flat = matrix.permute({1, 0}).reshape({6});
  flat.assign(counting({6}));
  EXPECT_EQ(values(matrix), Cells({0, 2, 4, 1, 3, 5}));
  matrix.set({0, 1}, 9);
  EXPECT_EQ(flat.at<int>({2}), 9);
}

TEST(Assign, Broadcasts) {
  const Tensor matrix = zeros({2, 3});
  matrix.assign(counting({1, 2, 1}));
  EXPECT_EQ(values(matrix), Cells({0, 0, 0, 1, 1, 1}));
  EXPECT_FAILS(matrix.assign(counting({2})), ValueError, "cannot broadcast (2,) to (2, 3)");
  EXPECT_FAILS(matrix.assign(counting({2, 2, 3})), ValueError, "cannot broadcast");
  EXPECT_FAILS(matrix.assign(zeros({3}, complex64)), TypeError, "imaginary");
}

TEST(Assign, ReadsItsRightSideFirst) {
  const Tensor x = from_array({1, 2, 3, 4, 5}, {5});
  x[Slice{1}].assign(x[Slice{0, 4}]);
  EXPECT_EQ(values(x), Cells({1, 1, 2, 3, 4}));
  x.assign(x.roll({2}));
  EXPECT_EQ(values(x), Cells({3, 4, 1, 1, 2}));
  x.bitcast(float32).assign(x);
  EXPECT_EQ(values(x.bitcast(float32)), Cells({3, 4, 1, 1, 2}));
}

TEST(Assign, JudgesOverlapByAddress) {
  std::vector<int> memory = {1, 2, 3, 4};
  const Tensor pending = asarray(memory).pad({{0, 1}});
  asarray(memory).assign(asarray(memory).flip({0}));
  EXPECT_EQ(memory, std::vector({4, 3, 2, 1}));
  EXPECT_EQ(values(pending), Cells({1, 2, 3, 4, 0}));
}

TEST(Assign, RefusesBeforeAnythingChanges) {
  const Tensor x = counting({4});
  const Tensor reader = x.roll({1});
  EXPECT_FAILS(x.expand({2, 4}).assign(0), ValueError, "share a position");
  EXPECT_FAILS(x.window(0, 2).assign(0), ValueError, "share a position");
  EXPECT_FAILS(x.window(0, 2).reshape({6}).assign(0), ValueError, "share a position");
  EXPECT_FAILS(from_memory(x.data<Index>(), int64, {4}).assign(0), ValueError, "read-only");
  EXPECT_FAILS(x.assign(1e30), OverflowError, "assign: the value 1e+30");
  EXPECT_EQ(values(x), Cells({0, 1, 2, 3}));
  EXPECT_TRUE(reader.is_pending());
  x.window(0, 2, 2).assign(1);
  EXPECT_EQ(values(x), Cells(4, 1));
}

TEST(Assign, AViewWithoutRepeatsOfAWritableTensorIsWritable) {
  for (int seed = 0; seed < seeds(5000); ++seed) {
    Random random(seed);
    const Shape shape = random.shape(3, Cells{2, 3, 4, 6, 8}, 200);
    const Chain chain(random, Oracle::numbered(shape), Moves::kOneToOne, 6, 200);
    ASSERT_TRUE(chain.apply(empty(shape)).is_writable()) << "seed " << seed << ": " << chain.text;
  }
  EXPECT_TRUE(zeros({8, 3}).transpose().reshape({4, 6})[Slice{.step = 3}].is_writable());
}

TEST(Pending, IsAValueOfItsOwn) {
  const Tensor x = counting({3});
  const std::vector<Tensor> results = {x.pad({{0, 0}}), x.roll({0}), x.tile({1}), concat({x}),
                                       x.astype(int64)};
  for (const Tensor& result : results) {
    const Tensor view = result.flip({0});
    result.set({0}, 7);
    EXPECT_EQ(values(view), Cells({2, 1, 7}));
  }
  EXPECT_EQ(values(x), Cells({0, 1, 2}));
}

TEST(Pending, AWriteEvaluatesOrSnapshotsWhicheverIsSmaller) {
  const Tensor x = counting({4});
  const Tensor smaller = x.astype(int8);
  const Tensor huge = x.expand({Index{1} << 20, 4}).tile({Index{1} << 30, 1});
  const Tensor elsewhere = x[Slice{2}].astype(int8);
  x[Slice{0, 2}].assign(9);
  EXPECT_FALSE(smaller.is_pending());
  EXPECT_TRUE(huge.is_pending());
  EXPECT_TRUE(elsewhere.is_pending());
  EXPECT_EQ(values(smaller), Cells({0, 1, 2, 3}));
  EXPECT_EQ(values(huge[-1]), Cells({0, 1, 2, 3}));
}

TEST(Pending, ASnapshotIsNoLargerThanTheMemoryThatItReplaces) {
  const Tensor x = counting({1 << 20}, int32);
  const Tensor windows = x[Slice{5}].window(0, 1 << 19).astype(float64);
  const Tensor repeats = x.expand({1 << 30, 1 << 20}).reshape({-1}).astype(float64);
  x.assign(0);
  EXPECT_EQ(windows.at<int>({7, 3}), 15);
  EXPECT_EQ(repeats.at<int>({(1 << 20) + 3}), 3);

  Tensor deep = counting({1 << 20}, int32);
  for (int i = 0; i < 32; ++i) deep = deep.roll({1});
  EXPECT_EQ(deep.window(0, 1 << 19).astype(float64).at<int>({40, 2}), 10);
}

TEST(Pending, APartAcrossACastAndABitcastIsComputedAlone) {
  const Tensor huge = counting({4}, uint8).expand({Index{1} << 40, 4});
  EXPECT_EQ(values(huge.astype(int16).bitcast(uint8)[{1 << 30, 3}]), Cells({3, 0}));
  EXPECT_EQ(values(huge.flip({1}).bitcast(uint32).astype(int64)[Slice{-2}]), Cells(2, 0x010203));
  EXPECT_EQ(to_string(huge.astype(complex64)[{9, Slice{2}}]), "[2.+0.j 3.+0.j]");
}

TEST(Pending, APartOfALargeJoinInvolvesOnlyItsPieces) {
  const Tensor matrix = counting({2000, 600});
  std::vector<Tensor> rows;
  rows.reserve(2000);
  for (Index i = 0; i < 2000; ++i) rows.push_back(matrix[i]);
  const Tensor stacked = stack(rows);
  EXPECT_THAT(explain(stacked[1500]), HasSubstr("from input 1 "));
  for (const Tensor& row : rows) row.assign(0);
  EXPECT_EQ(values(stacked[{Slice{1500, 1502}, 7}]), Cells({900007, 900607}));
}

TEST(Pending, HandingOutWritableMemoryCountsAsAWrite) {
  const Tensor x = counting({3});
  const Tensor first = x.roll({1});
  *x.mutable_data<Index>() = 7;
  const Tensor second = x.roll({1});
  *static_cast<Index*>(x.share(true).data) = 8;
  EXPECT_EQ(values(first), Cells({2, 0, 1}));
  EXPECT_EQ(values(second), Cells({2, 7, 1}));
}

TEST(Pending, StaysPendingUntilItIsExported) {
  const Tensor padded = counting({100000}).pad({{1, 1}});
  padded.copy();
  zeros({100002}).assign(padded);
  EXPECT_EQ(padded.at<int>({2}), 1);
  EXPECT_TRUE(padded.is_pending());

  const SharedMemory part = padded[Slice{2}].share(true);
  EXPECT_TRUE(part.writable && !padded.is_pending());
  EXPECT_EQ(padded.contiguous().data<Index>() + 2, part.data);
  EXPECT_NE(padded.copy().data<Index>() + 2, part.data);
}

TEST(Pending, APartOfWorkTooLargeToKeepIsExportedAsACopy) {
  const Tensor padded = counting({4}).pad({{Index{1} << 40, 1}});
  const Tensor end = padded[Slice{-4}];
  EXPECT_EQ(values(end.contiguous()), Cells({1, 2, 3, 0}));
  EXPECT_FAILS(end.data<Index>(), ValueError, "call contiguous()");
  const SharedMemory part = end.share(true);
  EXPECT_TRUE(!end.can_share() && !part.writable && padded.is_pending());
  EXPECT_EQ(*static_cast<const Index*>(part.data), 1);
}

TEST(Pending, LongChainsAndSharedOperandsStayCheap) {
  Tensor rolled = counting({7});
  for (int i = 0; i < 50000; ++i) rolled = rolled.roll({1});
  EXPECT_EQ(rolled.at<int>({50000 % 7}), 0);

  Tensor doubled = counting({2});
  for (int i = 0; i < 30; ++i) doubled = concat({doubled, doubled});
  EXPECT_EQ(values(doubled[Slice{-3}]), Cells({1, 0, 1}));
}

TEST(Release, InvalidatesEveryHandle) {
  const Tensor x = counting({2, 3});
  const Tensor view = x.flip({0});
  x.release();
  x.release();
  EXPECT_FAILS(x.copy(), ValueError, "copy: the tensor was released");
  EXPECT_FAILS(view.at({0, 0}), ValueError, "released");
  EXPECT_FAILS(view.reshape({6}), ValueError, "released");
  EXPECT_FAILS(view.assign(0), ValueError, "released");
  EXPECT_FAILS(concat({view}), ValueError, "released");
}

TEST(Release, FreesMemoryOncePendingWorkAndExportsLetGo) {
  auto owner = std::make_shared<int>(5);
  const std::weak_ptr<int> alive = owner;
  const Tensor x = from_memory(owner.get(), int32, {1}, {}, owner);
  owner.reset();
  const Tensor padded = x.pad({{0, 1}});
  const Tensor rolled = padded.roll({1});
  SharedMemory exported = x.share();
  x.release();
  padded.release();
  EXPECT_EQ(values(rolled.contiguous()), Cells({0, 5}));
  EXPECT_FALSE(alive.expired());
  exported = {};
  EXPECT_TRUE(alive.expired());
}

TEST(Concurrency, ThreadsWriteDisjointPartsOfOnePendingTensor) {
  for (int round = 0; round < 20; ++round) {
    const Tensor shared = zeros({4, 30000}, uint8).pad({{0, 0}, {0, 1}}).permute({1, 0});
    const Tensor reader = shared.roll({1});
    on_threads(4, [&](int i) { shared[{ellipsis, i}].assign(i + 1); });
    ASSERT_EQ(values(shared), values(from_array({1, 2, 3, 4}, {4}).expand({30001, 4})));
    ASSERT_EQ(values(reader), Cells(shared.size(), 0));
  }
}

TEST(Concurrency, APendingTensorKeepsItsValuesWhileItsOperandIsWritten) {
  for (int round = 0; round < 30; ++round) {
    const Tensor source = ones({300, 400}, int32);
    const Tensor pending =
        source.pad({{1, 1}, {0, 0}}, PadMode::Edge).astype(int64).permute({1, 0});
    std::atomic<int> wrong = 0;
    on_threads(3, [&](int i) {
      if (i == 0) return source.assign(2);
      if (i == 1 && round % 2 == 0) pending.share();
      wrong += values(pending) == Cells(pending.size(), 1) ? 0 : 1;
    });
    ASSERT_EQ(wrong, 0);
  }
}

}  // namespace
}  // namespace plica::testing
