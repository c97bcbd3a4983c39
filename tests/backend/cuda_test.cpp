// A program with CUDA code of its own. CTest runs it on a fake driver, and `./dev bench gpu` on a
// real one.
#include <cuda.h>

#include <cstdlib>

#include "backend/gpu/cuda/api.h"
#include "backend/gpu/cuda/compiler.h"
#include "runtime/environment.h"
#include "support/targets.h"
#include "support/wrapped_driver.h"

namespace plica::testing {
namespace {

using gpu::cuda::api;

class OwnStream : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!api().failure.empty()) GTEST_SKIP() << api().failure;
    gpu::SharedLibrary driver(environment_text("PLICA_CUDA_LIBRARY").value_or("libcuda.so.1"));
    driver.find(create, "cuStreamCreate");
    driver.find(destroy, "cuStreamDestroy_v2");
    const Device gpu = "cuda";
    CUcontext context = nullptr;
    api().cuDevicePrimaryCtxRetain(&context, 0);
    const gpu::cuda::InContext current(context);
    ASSERT_EQ(create(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    device = cuda::device_of(stream, gpu);
  }

  decltype(&cuStreamCreate) create = nullptr;
  decltype(&cuStreamDestroy) destroy = nullptr;
  CUstream stream = nullptr;
  Device device;
};

TEST_F(OwnStream, IsADeviceThatOutlivesIt) {
  EXPECT_EQ(cuda::device_of(stream), device);
  EXPECT_EQ(cuda::stream_of(device), stream);
  EXPECT_EQ(Device(device.name()), device);
  EXPECT_EQ(cuda::device_of(nullptr), Device("cuda:0"));
  const Tensor there = counting({3}).to(device);
  EXPECT_EQ(values(there), (Cells{0, 1, 2}));
  destroy(stream);
  there.release();
  synchronize();
  empty_pool();
}

TEST_F(OwnStream, MemoryIsSharedBothWays) {
  const Tensor own = counting({100}, int16).to(device);
  const SharedMemory memory = cuda::share(own[Slice{.start = 3, .step = 2}], true);
  EXPECT_EQ(memory.strides, Strides{2});
  EXPECT_TRUE(memory.writable);
  const Tensor shared = cuda::from_memory(memory.data, device, int16, {4});
  EXPECT_EQ(values(shared), (Cells{3, 4, 5, 6}));
  EXPECT_EQ(cuda::share(shared).data, memory.data);
}

TEST_F(OwnStream, KernelsRunInItAndSeeOverlaps) {
  const Tensor own = counting({100000}).to(device);
  const SharedMemory memory = cuda::share(own[1], true);
  cuda::from_memory(memory.data, device, int64, {99999}).assign(own[Slice{.stop = -1}]);
  EXPECT_EQ(values(own[Slice{.step = 33333}]), (Cells{0, 33332, 66665, 99998}));
}

TEST_F(OwnStream, WhatCannotBeSharedIsRefused) {
  const Tensor own = counting({100}).to(device);
  auto* const data = static_cast<char*>(cuda::share(own).data);
  const auto host = std::make_unique<Index>();
  EXPECT_FAILS(cuda::from_memory(host.get(), device, int64, {1}), ValueError, "cannot reach");
  EXPECT_FAILS(cuda::from_memory(data, device, int64, {Index{1} << 40}), ValueError,
               "cannot reach");
  EXPECT_FAILS(cuda::from_memory(data + 4, device, int64, {1}), ValueError, "to 8 bytes");
  EXPECT_FAILS(cuda::from_memory(data, "cpu", int64, {1}), ValueError, "no CUDA device");
  EXPECT_FAILS(cuda::from_memory(static_cast<const char*>(data), device, int64, {1}).assign(1),
               ValueError, "read-only");
  EXPECT_FAILS(cuda::device_of(CU_STREAM_PER_THREAD), ValueError, "one of your own");
}

TEST(Nvrtc, TheSpillsOfAllFunctionsCount) {
  const auto usage = gpu::cuda::usage_in(R"(ptxas info    : Function properties for run
ptxas         .     40 bytes stack frame, 120 bytes spill stores, 80 bytes spill loads
ptxas info    : Used 48 registers, used 0 barriers, 40 bytes cumulative stack size
ptxas info    : Function properties for __internal_trig_reduction_slowpathd
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads)");
  EXPECT_TRUE(usage && usage->registers == 48 && usage->spilled_bytes == 200);
  EXPECT_FALSE(gpu::cuda::usage_in("").has_value());
}

// The sine of a double calls a function, whose report says that nothing was spilled.
TEST(Nvrtc, AKernelGetsTheRegistersThatItNeedsWhateverItCalls) {
  const gpu::cuda::Compiler compiler(90, 13000);
  const auto output = compiler.compile(std::string(gpu::cuda::prelude()) + R"(
    KERNEL(256) run(volatile double* x) {
      double held[40];
      UNROLL for (int i = 0; i < 40; ++i) held[i] = x[ITEM + 256 * i];
      x[ITEM] = sin(x[ITEM]);
      UNROLL for (int i = 0; i < 40; ++i) x[ITEM + 256 * i] = held[i];
    })");
  EXPECT_TRUE(output.usage && output.usage->registers >= 80 && output.usage->spilled_bytes == 0);
  // Only beside a real driver would its cache swallow the report.
  EXPECT_THAT(compiler.identity(), HasSubstr("--no-cache"));
}

TEST(Nvrtc, TransposesOfNarrowTypesAndOddSizesLeaveRoomForFourGroups) {
  const gpu::cuda::Compiler compiler(90, 13000);
  const auto check = [&](DType dtype, const Shape& shape, const Axes& order) {
    const std::string text =
        explain(empty(shape, dtype, Order::C, nvrtc_device()).permute(order), Order::C, true);
    const std::string source =
        std::string(gpu::cuda::prelude()) + text.substr(text.find("// Pass 1"));
    EXPECT_LE(compiler.compile(source).usage.value().registers, 64) << text;
  };
  check(uint8, {1001, 999}, {1, 0});
  check(uint8, {1000, 999}, {1, 0});
  check(int16, {1001, 999}, {1, 0});
  check(uint8, {481, 641, 3}, {1, 0, 2});
}

TEST(Nvrtc, SaysWhyTheChosenLibraryDidNotOpen) {
  const auto check = [] {
    setenv("PLICA_NVRTC_LIBRARY", "no/libnvrtc.so", 1);
    EXPECT_FAILS(gpu::cuda::Compiler(90, 13000), DeviceError, "did not open (no/libnvrtc.so");
    return !::testing::Test::HasFailure();
  };
  EXPECT_IN_NEW_PROCESS(check);
}

}  // namespace
}  // namespace plica::testing
