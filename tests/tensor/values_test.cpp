// A result holds the values that its operands had when it was made, whoever writes to them later.
#include <fmt/core.h>
#include <plica/detail/hooks.h>

#include <future>
#include <numeric>
#include <stdexcept>

#include "support/chains.h"
#include "support/checks.h"
#include "support/folder.h"

namespace plica::testing {
namespace {

// Work on the first is done at once, and the last goes to several threads.
constexpr Index kLengths[] = {6, 3000, 120000};

using Work = Tensor (*)(const Tensor&);
// Each kind of node, with results both smaller and larger than the operand.
constexpr Work kWorks[] = {
    [](const Tensor& x) { return x + 1; },
    [](const Tensor& x) { return (x * 2 + x.flip({0})).astype(int16); },
    [](const Tensor& x) { return x.astype(complex128); },
    [](const Tensor& x) { return x.astype(x.dtype()); },
    [](const Tensor& x) {
      return x[Slice{.step = 2}].expand_dims({0}) * x[Slice{0, 3}].expand_dims({1});
    },
    [](const Tensor& x) { return x.window(0, 3) + 1; },
    [](const Tensor& x) { return x.reshape({2, -1}).transpose().reshape({-1}) - 1; },
    [](const Tensor& x) { return x.bitcast(uint8) + 1; },
    [](const Tensor& x) { return x.roll({1}); },
    [](const Tensor& x) { return x.pad({{1, 2}}, PadMode::Reflect); },
    [](const Tensor& x) { return x.tile({3}); },
    [](const Tensor& x) { return concat({x, x}); },
    [](const Tensor& x) { return sum(x); },
    [](const Tensor& x) { return x - max(x); },
    [](const Tensor& x) { return argmax(x); },
    [](const Tensor& x) { return cumulative_sum(x); },
    [](const Tensor& x) { return take(x, from_array({2, -1}, {2})); },
    [](const Tensor& x) { return take(x + 1, x); },
};

Cells numbers(Index count) {
  Cells cells(count);
  std::iota(cells.begin(), cells.end(), 0);
  return cells;
}

// `check` gets each work and length, and gives its result on 0, 1, 2, ...
template <class Check>
void for_each_work(const Check& check) {
  for (const Index length : kLengths) {
    for (const Work& work : kWorks) {
      const Cells expected = values(work(counting({length})));
      ASSERT_TRUE(values(check(work, length)) == expected)
          << fmt::format("work {} on {} elements", &work - kWorks, length);
    }
  }
}

bool is_private(const Tensor& x) { return sum(x.flip({0})).is_pending(); }

TEST(Values, SurviveTheRefillingAndTheEndOfBorrowedMemory) {
  for_each_work([](Work work, Index length) {
    Cells buffer = numbers(length);
    Tensor result = work(asarray(buffer));
    std::ranges::fill(buffer, 1);
    return result;
  });
  for_each_work([](Work work, Index length) {
    Cells buffer = numbers(length);
    Tensor result = work(asarray(std::as_const(buffer)));
    asarray(buffer).assign(1);
    return result;
  });
}

TEST(Values, SurviveWritesThroughEveryExportBeforeOrAfterThem) {
  using Export = std::shared_ptr<void> (*)(const Tensor&);
  const Export exports[] = {
      [](const Tensor& x) { return std::shared_ptr<void>(x.mutable_data<Index>(), [](void*) {}); },
      [](const Tensor& x) {
        const SharedMemory shared = x.share(true);
        return std::shared_ptr<void>(shared.owner, shared.data);
      },
      [](const Tensor& x) {
        const SharedMemory consumer = from_dlpack(to_dlpack(x, true)).share();
        return std::shared_ptr<void>(consumer.owner, consumer.data);
      }};
  for (const Export hand_out : exports) {
    for (const bool is_first : {true, false}) {
      for_each_work([&](Work work, Index length) {
        const Tensor x = counting({length}) + 0;
        std::shared_ptr<void> memory = is_first ? hand_out(x) : nullptr;
        Tensor result = work(x);
        if (!is_first) memory = hand_out(x);
        std::fill_n(static_cast<Index*>(memory.get()), length, 1);
        EXPECT_EQ(x.at<int>({0}), 1);
        return result;
      });
    }
  }
}

TEST(Values, MemoryIsPrivateAgainAfterItsLastWritableExport) {
  const Tensor x = counting({3000});
  const SharedMemory for_reading = x.share();
  EXPECT_TRUE(is_private(x));
  SharedMemory first = x.share(true);
  const Tensor second = from_dlpack(to_dlpack(x[Slice{5}], true));
  first = {};
  EXPECT_FALSE(is_private(x));
  second.release();
  EXPECT_TRUE(is_private(x));
  x.mutable_data<Index>();
  EXPECT_FALSE(is_private(x));
  EXPECT_TRUE(is_private(asarray(numbers(3000))));
}

TEST(Fuse, ResultsOutliveTheScopeAndItsMemory) {
  for (const bool throws : {false, true}) {
    for_each_work([&](Work work, Index length) {
      Cells buffer = numbers(length);
      Tensor result;
      try {
        const auto scope = fuse();
        result = work(asarray(buffer));
        if (throws) throw std::runtime_error("stop");
      } catch (const std::runtime_error& error) {
        EXPECT_STREQ(error.what(), "stop");
      }
      std::ranges::fill(buffer, 1);
      return result;
    });
  }
}

TEST(Fuse, WritesThroughPlicaAreStillSeen) {
  for_each_work([](Work work, Index length) {
    Cells buffer = numbers(length);
    const auto scope = fuse();
    Tensor result = work(asarray(buffer));
    asarray(buffer) += 1;
    return result;
  });
}

TEST(Fuse, OnlyTheOutermostScopeSettles) {
  Cells buffer = numbers(3000);
  const Tensor x = asarray(buffer);
  Tensor total;
  {
    const auto outer = fuse();
    {
      const auto inner = fuse();
      total = sum(x * 2);
    }
    EXPECT_TRUE(total.is_pending());
  }
  EXPECT_FALSE(total.is_pending() || is_private(x));
}

TEST(Fuse, AnotherThreadIsNotInTheScope) {
  for_each_work([](Work work, Index length) {
    Cells theirs = numbers(length);
    Cells ours(length, 0);
    const auto scope = fuse();
    const Tensor pending = asarray(ours) * 2;
    return std::async(std::launch::async,
                      [&] {
                        Tensor result = work(asarray(theirs) + pending);
                        std::ranges::fill(theirs, 1);
                        return result;
                      })
        .get();
  });
}

// The sum of a broadcast takes several pauses.
Tensor long_sum(const Tensor& x) {
  return sum(x.expand({(Index{1} << 27) / x.size(), x.size()}), 0);
}

// Calls a function in the first pause of long work, as Python does a signal handler.
class Pauses : public ::testing::Test {
 protected:
  Pauses() {
    detail::set_interrupt_check([] {
      if (handler) std::exchange(handler, nullptr)();
    });
  }
  ~Pauses() override {
    detail::set_interrupt_check(nullptr);
    EXPECT_FALSE(std::exchange(handler, nullptr)) << "there was no pause";
  }

  static void interrupt() { throw std::runtime_error("interrupted"); }

  static inline std::function<void()> handler;
  static constexpr Index kLength = 4096;
  static constexpr Index kRows = (Index{1} << 27) / kLength;
};

TEST_F(Pauses, InterruptedWorkCanBeAskedForAgain) {
  const Tensor total = long_sum(ones({kLength}, int64));
  handler = interrupt;
  EXPECT_THROW(evaluate(total), std::runtime_error);
  EXPECT_EQ(values(total), Cells(kLength, kRows));
}

TEST_F(Pauses, AnInterruptedWriteChangesNothing) {
  const Tensor x = ones({kLength}, int64);
  const Tensor other = ones({kLength}, int64);
  for (const Tensor& read : {x, other}) {
    handler = interrupt;
    EXPECT_THROW(x.assign(long_sum(read)), std::runtime_error);
    handler = interrupt;
    EXPECT_THROW(x += long_sum(read), std::runtime_error);
  }
  EXPECT_EQ(values(x), Cells(kLength, 1));
}

TEST_F(Pauses, AHandlerMayWriteWhatTheWorkReadsAndAskForItsResult) {
  const Tensor x = ones({kLength}, int64);
  const Tensor total = long_sum(x);
  handler = [&] { x.assign(5); };
  EXPECT_EQ(values(total.copy()), Cells(kLength, kRows));
  const Tensor next = long_sum(x);
  handler = [&] { next += 1; };
  evaluate(next);
  EXPECT_EQ(values(next), Cells(kLength, 5 * kRows + 1));
}

TEST_F(Pauses, WhatAHandlerMakesDuringAWriteKeepsItsValues) {
  for (int way = 0; way < 4; ++way) {
    const Tensor x = ones({kLength}, int64);
    const Tensor total = long_sum(way % 2 == 0 ? x : x.copy());
    Tensor made;
    Index seen = 0;
    handler = [&] {
      made = x.tile({2});
      seen = x.at<Index>({0});
    };
    way < 2 ? x.assign(total + 1) : static_cast<void>(x += total);
    EXPECT_EQ(values(made), Cells(2 * kLength, seen)) << way;
    EXPECT_EQ(values(x), Cells(kLength, kRows + 1)) << way;
  }
}

// Operations open scopes of their own, of which a handler knows nothing.
TEST_F(Pauses, AHandlerIsInNoScope) {
  Cells buffer(kLength, 1);
  Tensor made;
  handler = [&] {
    made = asarray(buffer) + 1;
    std::ranges::fill(buffer, 7);
  };
  zeros({kLength}, int64) += long_sum(ones({kLength}, int64));
  EXPECT_EQ(values(made), Cells(kLength, 2));
}

TEST_F(Pauses, AScopeThatFailsOnItsWayOutLeavesErrorsAndNoWrongValues) {
  for (const bool is_unwinding : {false, true}) {
    Cells buffer(kLength, 1);
    const Tensor own = ones({kLength}, int64);
    Tensor lost;
    Tensor above;
    Tensor spared;
    const auto body = [&] {
      const auto scope = fuse();
      lost = long_sum(asarray(buffer));
      above = lost.tile({2});
      spared = own + 1;
      handler = interrupt;
      if (is_unwinding) throw std::runtime_error("the first");
    };
    EXPECT_FAILS(body(), std::runtime_error, is_unwinding ? "the first" : "interrupted");
    EXPECT_FAILS(lost.copy(), ValueError, "make it again");
    EXPECT_FAILS((above + 1).copy(), ValueError, "make it again");
    EXPECT_EQ(values(spared), Cells(kLength, 2));
    EXPECT_FALSE(is_private(asarray(buffer)));
  }
}

class Callbacks : public InFolder {};

TEST_F(Callbacks, MayExportAndWriteWhatASaveReads) {
  const std::string path = folder / "a.npy";
  for_each_work([&](Work work, Index length) {
    const Tensor x = counting({length});
    const auto overwrite = [&](Index done, Index /*total*/) {
      if (done % 2 == 0) x.assign(1);
      std::fill_n(static_cast<Index*>(x.share(true).data), length, 2);
    };
    save(path, work(x), {.memory = 64 << 10, .progress = overwrite});
    EXPECT_EQ(x.at<int>({0}), 2);
    return load(path);
  });
}

}  // namespace
}  // namespace plica::testing
