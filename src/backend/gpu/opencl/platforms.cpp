#include "backend/gpu/opencl/platforms.h"

#include <cstdlib>
#include <future>

#include "backend/gpu/gpu_backend.h"
#include "backend/gpu/opencl/opencl_driver.h"
#include "base/fail.h"

namespace plica::gpu::opencl {
namespace {

std::string kind_of(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return "gpu";
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return "cpu";
  return (type & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? "accelerator" : "other";
}

bool can_run_kernels(cl_device_id device) {
  const auto has = [&](cl_device_info fact) {
    cl_bool answer = CL_FALSE;
    api().clGetDeviceInfo(device, fact, sizeof(answer), &answer, nullptr);
    return answer == CL_TRUE;
  };
  return has(CL_DEVICE_AVAILABLE) && has(CL_DEVICE_COMPILER_AVAILABLE) &&
         has(CL_DEVICE_ENDIAN_LITTLE);
}

Backend* make_backend(cl_device_id device, std::size_t number, Handles handles) {
  const auto query = api().clGetDeviceInfo;
  DeviceFacts facts{
      .name = fmt::format("opencl:{}", number),
      .kind = kind_of(ask<cl_device_type>(query, device, CL_DEVICE_TYPE)),
      .model = ask<std::string>(query, device, CL_DEVICE_NAME),
      .memory = static_cast<Index>(ask<cl_ulong>(query, device, CL_DEVICE_GLOBAL_MEM_SIZE)),
      .largest_buffer =
          static_cast<Index>(ask<cl_ulong>(query, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      .has_float64 = ask<std::string>(query, device, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") !=
                     std::string::npos,
      .has_addresses = false};
  return new GpuBackend(std::move(facts), std::make_unique<OpenClDriver>(device, handles));
}

// A platform or a device that does not answer is left out, so that the others stay usable.
std::vector<Backend*> find_backends() {
  std::vector<Backend*> found;
  cl_uint count = 0;
  if (!api().failure.empty() || api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS)
    return found;
  std::vector<cl_platform_id> platforms(count);
  if (count == 0 || api().clGetPlatformIDs(count, platforms.data(), nullptr) != CL_SUCCESS)
    return found;
  for (cl_platform_id platform : platforms) {
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
      continue;
    std::vector<cl_device_id> devices(count);
    api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
    for (cl_device_id device : devices) {
      try {
        if (can_run_kernels(device)) found.push_back(make_backend(device, found.size(), {}));
      } catch (const DeviceError&) {
        continue;
      }
    }
  }
  return found;
}

// A driver's threads crash if the process ends under them, so queued work is finished first. That
// takes a new thread: what the driver keeps for the ending one is destroyed already.
void finish_queues() noexcept {
  if (device_list().is_forked()) return;
  try {
    for (Backend* const backend : device_list().known()) {
      std::async(std::launch::async, &Backend::synchronize, backend).wait();
    }
  } catch (const std::exception&) {
    return;  // Nobody is left to tell.
  }
}

// A thread's own objects are destroyed before all statics, also those that a driver makes late. The
// thread that loads plica is nearly always the one that ends the process.
struct FinishesQueues {
  FinishesQueues() = default;
  FinishesQueues(const FinishesQueues&) = delete;
  FinishesQueues& operator=(const FinishesQueues&) = delete;
  ~FinishesQueues() { finish_queues(); }
};
[[maybe_unused]] const bool kFinishesQueues = [] {
  thread_local const FinishesQueues finishes;
  return true;
}();

DeviceList::Found discover() {
  std::vector<Backend*> backends = find_backends();
  std::atexit(finish_queues);
  if (!backends.empty()) return {std::move(backends), {}};
  if (!api().failure.empty()) return {{}, api().failure};
  return {{},
          "OpenCL has no platform with a device; install your GPU's driver, or PoCL for the CPU"};
}

}  // namespace

DeviceList& device_list() {
  static auto* const list = new DeviceList("opencl", "OpenCL", discover);
  return *list;
}

std::optional<Handles> handles_of(Backend& backend) {
  auto* const driver = driver_of<OpenClDriver>(backend);
  return driver != nullptr ? std::optional(driver->handles()) : std::nullopt;
}

Backend& adopt(cl_command_queue queue) {
  if (const DeviceList::Found& found = device_list().all(); found.backends.empty()) {
    fail<DeviceError>("device_of: {}", found.absence);
  }
  const auto make = [&](const std::vector<Backend*>& others) {
    const auto query = api().clGetCommandQueueInfo;
    if ((ask<cl_command_queue_properties>(query, queue, CL_QUEUE_PROPERTIES) &
         CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      fail("device_of: the queue runs its work out of order; give one that keeps the order");
    }
    const Handles handles{ask<cl_context>(query, queue, CL_QUEUE_CONTEXT), queue};
    Backend* const made =
        make_backend(ask<cl_device_id>(query, queue, CL_QUEUE_DEVICE), others.size(), handles);
    api().clRetainContext(handles.context);
    api().clRetainCommandQueue(queue);
    return made;
  };
  return device_list().find_or_add(
      [&](Backend& backend) { return driver_of<OpenClDriver>(backend)->has_queue(queue); }, make);
}

// A sub-buffer is taken as a part of its parent, so that overlaps show.
Borrowed borrow(cl_mem buffer, cl_context context) {
  const auto query = api().clGetMemObjectInfo;
  if (ask<cl_mem_object_type>(query, buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    fail("from_buffer: this is an image; give a buffer");
  }
  if (ask<cl_context>(query, buffer, CL_MEM_CONTEXT) != context) {
    fail(
        "from_buffer: the buffer belongs to another context than the device; use device_of(queue)");
  }
  const auto flags = ask<cl_mem_flags>(query, buffer, CL_MEM_FLAGS);
  if ((flags & CL_MEM_WRITE_ONLY) != 0) {
    fail("from_buffer: kernels may not read the buffer; make it without CL_MEM_WRITE_ONLY");
  }
  auto* const parent = ask<cl_mem>(query, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  const auto offset = static_cast<Index>(ask<std::size_t>(query, buffer, CL_MEM_OFFSET));
  const auto bytes = static_cast<Index>(ask<std::size_t>(query, buffer, CL_MEM_SIZE));
  check(api().clRetainMemObject(buffer), "clRetainMemObject");
  const std::shared_ptr<void> owner(buffer, [](cl_mem held) {
    if (!device_list().is_forked()) api().clReleaseMemObject(held);
  });
  return {
      {parent != nullptr ? parent : buffer, offset, owner}, bytes, (flags & CL_MEM_READ_ONLY) != 0};
}

}  // namespace plica::gpu::opencl
