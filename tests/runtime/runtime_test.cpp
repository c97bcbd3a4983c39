#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/environment.h"
#include "runtime/host_memory.h"
#include "runtime/threads.h"
#include "support/checks.h"

namespace plica::testing {
namespace {

constexpr Index kMiB = Index{1} << 20;

void pin_to_one_core() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
}

TEST(Threads, FollowTheAffinity) {
  const auto check = [] {
    unsetenv("PLICA_NUM_THREADS");
    pin_to_one_core();
    return num_threads() == 1;
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST(Threads, FollowTheEnvironmentAndRefuseNonsense) {
  const auto check = [] {
    setenv("PLICA_NUM_THREADS", "many", 1);
    EXPECT_FAILS(num_threads(), ValueError, "PLICA_NUM_THREADS is \"many\"");
    setenv("PLICA_NUM_THREADS", "5", 1);
    return num_threads() == 5 && !::testing::Test::HasFailure();
  };
  EXPECT_IN_NEW_PROCESS(check);
  EXPECT_FAILS(set_num_threads(0), ValueError, "use 1 to 1024");
}

TEST(Threads, FollowOpenMpsVariableBelowOurOwn) {
  const auto with = [](const char* openmp, const char* ours) {
    setenv("OMP_NUM_THREADS", openmp, 1);
    setenv("PLICA_NUM_THREADS", ours, 1);
    return num_threads();
  };
  EXPECT_IN_NEW_PROCESS([&] { return with("1", "") == 1; });
  EXPECT_IN_NEW_PROCESS([&] { return with("1", "3") == 3; });
}

TEST(Threads, AreTheLeastThatCoresQuotaAndOpenMpsVariableAllow) {
  const auto check = [] {
    for (const char* const no_bound : {"", "0", "-1", "many", "100000"}) {
      setenv("OMP_NUM_THREADS", no_bound, 1);
      EXPECT_EQ(default_threads({}), usable_cores());
      EXPECT_EQ(default_threads({.cores = 100000}), usable_cores());
      EXPECT_EQ(default_threads({.cores = 1}), 1);
    }
    setenv("OMP_NUM_THREADS", " 1,8", 1);
    return default_threads({}) == 1 && !::testing::Test::HasFailure();
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST(Threads, AllTakePart) {
  set_num_threads(3);
  std::atomic<int> waiting = 3;
  std::mutex mutex;
  std::set<std::thread::id> seen;
  parallel_for(3, [&](Index) {
    for (--waiting; waiting > 0;) std::this_thread::yield();
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  });
  EXPECT_EQ(seen.size(), 3);
}

TEST(Threads, RoundAsTheirCallerDoes) {
  set_num_threads(2);
  const Tensor thirds = full({1 << 22}, 1.0 / 3).astype(float32);
  const auto nearest = thirds.copy().at<float>({0});
  std::fesetround(FE_DOWNWARD);
  const std::vector<float> down = thirds.to_vector<float>();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(std::ranges::count(down, std::nextafter(nearest, 0.0F)), thirds.size());
}

TEST(Threads, DoNotInheritTheAffinityOfTheirFirstCaller) {
  const auto check = [] {
    const int usable = usable_cores();
    set_num_threads(2);
    std::atomic<int> most = 0;
    std::thread([&] {
      pin_to_one_core();
      const std::thread::id caller = std::this_thread::get_id();
      parallel_for(2, [&](Index) {
        cpu_set_t cores;
        sched_getaffinity(0, sizeof(cores), &cores);
        if (std::this_thread::get_id() != caller) most = CPU_COUNT(&cores);
        while (most == 0) std::this_thread::yield();
      });
    }).join();
    return most == usable;
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST(Threads, MakeDoWithFewerWhenTheSystemRefusesSome) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer cannot run under a limit on the address space";
#endif
  const auto check = [] {
    alarm(60);
    const rlimit limit{1024 * kMiB, 1024 * kMiB};
    setrlimit(RLIMIT_AS, &limit);
    set_num_threads(1000);
    return ones({1000, 1000}).transpose().copy().at<int>({-1, -1}) == 1;
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST(Threads, StillWorkAfterMain) {
  const auto copy = [] {
    return ones({2048, 2048}, uint8).transpose().astype(float64).copy().at<int>({5, 5});
  };
  const auto check = [&]() -> bool {
    copy();
    std::atexit([] { std::_Exit(decltype(copy)()() == 1 ? 0 : 1); });
    std::exit(1);
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST(Threads, PassOnAnException) {
  set_num_threads(2);
  const auto task = [](Index i) {
    if (i == 7) throw MemoryError("task 7");
  };
  EXPECT_FAILS(parallel_for(8, task), MemoryError, "task 7");
}

TEST(Threads, AChildForkedFromABusyProcessKeepsWorking) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer's own allocator does not survive such a fork";
#endif
  set_num_threads(2);
  const Tensor source = counting({600, 700});
  const Tensor pending = source.roll({1}, {1}).permute({1, 0});
  std::atomic<bool> stop = false;
  std::thread other([&] {
    while (!stop) pending.copy();
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      source.assign(0);
      std::_Exit(pending.copy().at<Index>({1, 1}) == 700 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  stop = true;
  other.join();
}

TEST(Pool, ReusesAFreedBufferUntilEmptied) {
  empty_pool();
  const void* const first = allocate_host(8 * kMiB).base;
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % (2 * kMiB), 0);
  EXPECT_EQ(host_pool().idle_bytes(), 8 * kMiB);
  EXPECT_EQ(allocate_host(8 * kMiB - 100).base, first);
  empty_pool();
  EXPECT_EQ(host_pool().idle_bytes(), 0);
}

TEST(Pool, KeepsNoMoreThanItsCap) {
  const auto check = [] {
    setenv("PLICA_POOL_MB", "10", 1);
    for (const Index size : {3, 4, 5, 11}) allocate_host(size * kMiB);
    return host_pool().idle_bytes() == 9 * kMiB;
  };
  EXPECT_IN_NEW_PROCESS(check);
}

TEST(Pool, AnImpossibleAllocationIsAnError) {
  EXPECT_FAILS(zeros({Index{1} << 50}), MemoryError,
               "zeros of float64 (1125899906842624,): cannot allocate 8.0 PiB");
  EXPECT_FAILS(empty({Index{1} << 62}, uint8), MemoryError, "4.0 EiB");
  EXPECT_FAILS(empty({Index{1} << 62}), OverflowError, "overflow 64 bits");
}

TEST(Devices, TheCpuIsOne) {
  ASSERT_FALSE(devices().empty());
  EXPECT_EQ(devices()[0], Device("cpu"));
  EXPECT_FAILS(Device("tpu"), ValueError, "no device \"tpu\"; this machine has: cpu");
  const Tensor tensor = counting({2, 3});
  EXPECT_EQ(tensor.to("cpu").data<Index>(), tensor.data<Index>());
  EXPECT_EQ(values(tensor.permute({1, 0}).to("cpu").cpu()), Cells({0, 3, 1, 4, 2, 5}));
}

}  // namespace
}  // namespace plica::testing
