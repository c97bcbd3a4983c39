#include "backend/gpu/cuda/devices.h"

#include <algorithm>
#include <array>

#include "backend/gpu/cuda/cuda_driver.h"
#include "backend/gpu/gpu_backend.h"
#include "base/fail.h"

namespace plica::gpu::cuda {
namespace {

Backend* make_backend(std::string name, int ordinal, CudaDriver::Queue queue) {
  auto driver = std::make_unique<CudaDriver>(ordinal, queue);
  std::array<char, 256> model{};
  check(api().cuDeviceGetName(model.data(), model.size() - 1, driver->device()), "cuDeviceGetName");
  std::size_t memory = 0;
  check(api().cuDeviceTotalMem(&memory, driver->device()), "cuDeviceTotalMem");
  return new GpuBackend({.name = std::move(name),
                         .kind = "gpu",
                         .model = model.data(),
                         .memory = static_cast<Index>(memory),
                         .largest_buffer = static_cast<Index>(memory)},
                        std::move(driver));
}

DeviceList::Found discover() {
  if (!api().failure.empty()) return {{}, api().failure};
  DeviceList::Found found;
  try {
    check(api().cuInit(0), "cuInit");
    int count = 0;
    check(api().cuDeviceGetCount(&count), "cuDeviceGetCount");
    check(count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount");
    for (int i = 0; i < count; ++i) {
      found.backends.push_back(make_backend(fmt::format("cuda:{}", i), i, {CU_STREAM_LEGACY, 0}));
    }
  } catch (const Error& error) {
    found.absence = error.what();
  }
  return found;
}

}  // namespace

DeviceList& device_list() {
  static auto* const list = new DeviceList("cuda", "CUDA", discover);
  return *list;
}

const Neighbour* neighbour_of(Backend& backend) { return driver_of<CudaDriver>(backend); }

Backend& CudaDriver::in_stream(CUstream stream) const {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return *device_list().known()[ordinal_];
  if (stream == CU_STREAM_PER_THREAD) {
    fail("device_of: cudaStreamPerThread is another stream in each thread; create one of your own");
  }
  const InContext current(context());
  CUcontext theirs = nullptr;
  check(api().cuStreamGetCtx(stream, &theirs), "cuStreamGetCtx");
  if (theirs != context()) {
    fail("device_of: the stream is not of the primary context of cuda:{}; name its GPU", ordinal_);
  }
  Queue queue{stream, 0};
  check(api().cuStreamGetId(stream, &queue.id), "cuStreamGetId");
  const auto is_of_this_gpu = [&](Backend* other) {
    return driver_of<CudaDriver>(*other)->ordinal_ == ordinal_;
  };
  return device_list().find_or_add(
      [&](Backend& other) { return driver_of<CudaDriver>(other)->queue_ == queue; },
      [&](const std::vector<Backend*>& others) {
        const auto number = std::ranges::count_if(others, is_of_this_gpu);
        return make_backend(fmt::format("cuda:{}.{}", ordinal_, number), ordinal_, queue);
      });
}

}  // namespace plica::gpu::cuda
