// What a device does beyond the contract: transfers, its pool and caches, and its errors.
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "backend/gpu/disk_cache.h"
#include "support/targets.h"
#include "support/wrapped_driver.h"

namespace plica::testing {
namespace {

namespace fs = std::filesystem;

// The real driver, watched, and with faults that no device here has.
class Spy final : public WrappedDriver {
 public:
  Spy() : WrappedDriver(test_device()) {}

  gpu::Hardware hardware() const override { return limits.value_or(WrappedDriver::hardware()); }
  std::string_view prelude() const override {
    return broken ? "#error no such thing\n" : WrappedDriver::prelude();
  }
  Built build(const std::string& source, bool with_binary) override {
    last_built = source.substr(prelude().size());
    return WrappedDriver::build(source, with_binary);
  }
  std::unique_ptr<gpu::Kernel> load(std::string_view /*binary*/) override { return nullptr; }
  void* allocate(Index bytes) override {
    ++allocations;
    return WrappedDriver::allocate(bytes);
  }
  void upload(const std::byte* from, const Buffer& to, Index bytes) override {
    sent += bytes;
    WrappedDriver::upload(from, to, bytes);
  }
  void download(const Buffer& from, std::byte* to, Index bytes) override {
    sent += bytes;
    WrappedDriver::download(from, to, bytes);
  }

  std::optional<gpu::Hardware> limits;
  bool broken = false;
  std::string last_built;
  Index allocations = 0;
  Index sent = 0;
};

// A small device without float64.
class SpiedDevice : public ::testing::Test {
 protected:
  SpiedDevice() {
    DeviceFacts facts = Backend::of(test_device()).facts();
    facts.memory = 8 << 20;
    facts.largest_buffer = 3 << 20;
    facts.has_float64 = false;
    device = device_with(facts, std::unique_ptr<Spy>(spy));
  }
  ~SpiedDevice() override { Backend::of(device).synchronize(); }

  Spy* spy = new Spy();
  Device device;
};

TEST_F(SpiedDevice, NeedsNoFloat64ForExtremeValuesOfFloat32) {
  for (const float size : {3e38F, 1e-30F}) {
    const Tensor x = asarray(std::vector<float>{size, -size, size, -size}).to(device);
    EXPECT_FLOAT_EQ(plica::std(x).item<float>(), size);
    EXPECT_EQ(minimum(x, 1e300).at<float>({0}), size);
    EXPECT_FAILS(x / 1e300, TypeError, "divide: float32 cannot hold 1e+300");
  }
  EXPECT_NEAR((full({1}, 60000, float16).to(device) / 100000).item<float>(), 0.6, 1e-3);
}

TEST(Device, IsListedAndFoundByName) {
  const Device device = test_device();
  EXPECT_THAT(devices(), ::testing::Contains(device));
  EXPECT_EQ(Device(device.name()), device);
  EXPECT_GE(device.memory(), device.largest_buffer());
  EXPECT_FALSE(device.model().empty());
  EXPECT_FAILS(Device("opencl:99"), ValueError, "this machine has: cpu, ");
}

TEST(Device, AViewArrivesAsItsValuesInRowMajorOrder) {
  const Tensor there = counting({2, 3}).transpose().to(test_device());
  EXPECT_TRUE(there.is_row_major_contiguous());
  EXPECT_EQ(values(there.cpu()), (Cells{0, 3, 1, 4, 2, 5}));
  there.to(test_device()).set({0, 1}, 9);
  EXPECT_EQ(there.at<int>({0, 1}), 9);
  EXPECT_EQ(to_string(there[0]), "[0 9]");
}

TEST(Device, MixingDevicesIsAnError) {
  const Tensor here = counting({3});
  const Tensor there = here.to(test_device());
  EXPECT_FAILS(there.assign(here), ValueError, "move one of them with to()");
  EXPECT_FAILS(concat({here, there}), ValueError, "one tensor is on cpu");
  EXPECT_FAILS(there.data<Index>(), ValueError, "call cpu() first");
  EXPECT_FALSE(there.can_share());
  EXPECT_FALSE(there.share(true).writable);
  EXPECT_EQ(values(there), values(here));
}

TEST(Device, NewShapesCompileNothing) {
  const auto transpose = [](Index rows, Index columns) {
    zeros({rows, columns}, float32, Order::C, test_device()).transpose().copy();
    return backend_of(test_device()).compiled();
  };
  const Index compiled = transpose(512, 256);
  EXPECT_EQ(transpose(300, 1000), compiled);
  EXPECT_EQ(transpose(2048, 76), compiled);
}

TEST(Device, ThreadsShareKernelsAndThePool) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (Index id = 0; id < 4; ++id) {
    threads.emplace_back([id] {
      for (Index size = 1; size < 60; ++size) {
        EXPECT_EQ(values(full({size}, id, int64, Order::C, test_device()).flip({0}).copy()),
                  Cells(size, id));
      }
    });
  }
}

TEST(Device, AForkedChildGetsAnErrorAndKeepsTheCpu) {
  const Tensor there = counting({3}).to(test_device());
  const pid_t child = fork();
  if (child == 0) {
    try {
      there.copy();
    } catch (const DeviceError& error) {
      there.release();
      synchronize();
      empty_pool();
      _exit(values(counting({2}).flip({0})) == Cells{1, 0} &&
                    std::strstr(error.what(), "fork") != nullptr
                ? 0
                : 1);
    }
    _exit(2);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(values(there), (Cells{0, 1, 2}));
}

TEST_F(SpiedDevice, OnlyDistinctValuesTravel) {
  const Tensor there = counting({100, 10})[{Slice{.step = 10}, 0}].expand({50, 10}).to(device);
  EXPECT_EQ(spy->sent, 80);
  EXPECT_TRUE(there.is_row_major_contiguous());
  const Tensor result =
      stack({there.pad({{1, 1}, {0, 0}}), there.pad({{2, 0}, {0, 0}}, PadMode::Edge)}).copy();
  result[1].assign(5);
  EXPECT_EQ(spy->sent, 80);
  EXPECT_EQ(values(result[{Slice{}, 50, 9}].to(test_device())), (Cells{900, 5}));
}

TEST_F(SpiedDevice, BuffersAreReusedUntilThePoolIsEmptied) {
  for (int i = 0; i < 10; ++i) empty({1000 + i}, int8, Order::C, device);
  EXPECT_EQ(spy->allocations, 1);
  Backend::of(device).empty_pool();
  empty({1000}, int8, Order::C, device);
  EXPECT_EQ(spy->allocations, 2);
}

TEST_F(SpiedDevice, MemoryBeyondItsLimitsIsRefused) {
  const auto buffer = [&](Index bytes) { return empty({bytes}, int8, Order::C, device); };
  EXPECT_FAILS(buffer((3 << 20) + 1), MemoryError, "one buffer has at most 3.0 MiB");
  const Tensor first = buffer(3 << 20);
  const Tensor second = buffer(3 << 20);
  EXPECT_FAILS(buffer(3 << 20), MemoryError, "tensors hold 6.0 MiB of 8.0 MiB");
  first.release();
  EXPECT_EQ(buffer(3 << 20).size(), 3 << 20);
}

TEST_F(SpiedDevice, ATypeThatItCannotComputeWithStillMoves) {
  const Tensor there = arange(0, 3, 1, float64, device);
  EXPECT_EQ(values(there.flip({0}).pad({{1, 0}}, PadMode::Constant, 8.0)), (Cells{8, 2, 1, 0}));
  EXPECT_FAILS(there.astype(float32), TypeError, "can hold float64 but not compute with it");
  EXPECT_FAILS(there.assign(counting({3}).to(device)), TypeError, "convert on the CPU");
}

TEST_F(SpiedDevice, AFailedBuildShowsItsLogAndChangesNothing) {
  const Tensor there = counting({3}).to(device);
  spy->broken = true;
  EXPECT_FAILS(there.assign(7), DeviceError, "no such thing");
  spy->broken = false;
  EXPECT_EQ(values(there.flip({0})), (Cells{2, 1, 0}));
}

TEST_F(SpiedDevice, KernelsFitSmallGroupsAndLittleLocalMemory) {
  spy->limits = {48, 1024};
  const Tensor turned = counting({200, 300}, int32).to(device).transpose();
  EXPECT_THAT(explain(turned), HasSubstr("groups of 32"));
  const std::string source = explain(turned, Order::C, true);
  EXPECT_LE(16 * std::stoi(source.substr(source.find("u128 local_words[") + 17)), 1024);
  EXPECT_EQ(values(turned), Oracle::numbered({200, 300}).permute({1, 0}).cells());
}

TEST_F(SpiedDevice, OnlyPointersThatNoWriteAliasesAreRestrict) {
  const auto restricted = [&] {
    const std::string source = std::exchange(spy->last_built, {});
    int count = 0;
    for (std::size_t at = 0; (at = source.find("RESTRICT", at + 1)) != std::string::npos;) ++count;
    return source.empty() ? -1 : count;
  };
  const Tensor a = counting({4, 8}).to(device);
  const Tensor b = a.copy();
  const Tensor c = a.copy();
  c.assign(a + b);
  EXPECT_EQ(restricted(), 3);
  a += b;
  EXPECT_EQ(restricted(), 1);
  EXPECT_EQ(values(a), values(c));
  a[0].assign(-a[2]);
  EXPECT_EQ(restricted(), 0);
  b[0].assign(-a[2]);
  EXPECT_EQ(restricted(), 2);
}

TEST(DiskCache, DamageCountsAsMissingAndOldEntriesGo) {
  const fs::path folder =
      fs::path(::testing::TempDir()) / ("plica-cache-" + std::to_string(getpid()));
  const gpu::DiskCache cache(folder, 2500);
  const std::string binary(1000, 'x');
  cache.add("old", binary);
  const fs::path entry = fs::directory_iterator(folder)->path();
  EXPECT_EQ(cache.find("old"), binary);
  EXPECT_EQ(cache.find("other"), std::nullopt);
  std::fstream(entry, std::ios::in | std::ios::out).seekp(500) << 'y';
  EXPECT_EQ(cache.find("old"), std::nullopt);
  fs::resize_file(entry, 5);
  EXPECT_EQ(cache.find("old"), std::nullopt);

  cache.add("old", binary);
  fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::hours(1));
  cache.add("new", binary);
  cache.add("newer", binary);
  EXPECT_EQ(cache.find("old"), std::nullopt);
  EXPECT_EQ(cache.find("new"), binary);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace plica::testing
