#include "backend/gpu/opencl/platforms.h"

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "backend/gpu/gpu_backend.h"
#include "backend/gpu/opencl/opencl_driver.h"
#include "base/fail.h"

namespace plica::gpu::opencl {
namespace {

// Drivers fork to run their compilers, so this is no `ProcessState`, whose lock a fork waits for.
// Readers take no lock: a new list replaces the old one, which stays.
struct List {
  std::vector<Backend*> backends;
  const List* older;
};
std::atomic<const List*> newest = nullptr;
std::mutex changing;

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
std::vector<Backend*> discover() {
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

OpenClDriver* driver_of(Backend& backend) {
  auto* const gpu = dynamic_cast<GpuBackend*>(&backend);
  return gpu != nullptr ? dynamic_cast<OpenClDriver*>(&gpu->driver()) : nullptr;
}

// A driver's threads crash if the process ends under them, so queued work is finished first.
void finish_queues() noexcept {
  for (Backend* const backend : known_backends()) {
    try {
      backend->synchronize();
    } catch (const std::exception&) {
      continue;  // Nobody is left to tell.
    }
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

}  // namespace

std::vector<Backend*> known_backends() {
  const List* const list = newest;
  return list != nullptr ? list->backends : std::vector<Backend*>();
}

std::vector<Backend*> backends() {
  if (newest == nullptr && !is_forked()) {
    const std::lock_guard lock(changing);
    if (newest == nullptr) {
      newest = new List{discover(), nullptr};
      std::atexit(finish_queues);
    }
  }
  return known_backends();
}

std::string why_absent() {
  if (!backends().empty()) return {};
  if (is_forked()) return "This process was forked while OpenCL was starting";
  if (!api().failure.empty()) return api().failure;
  return "OpenCL has no platform with a device; install your GPU's driver, or PoCL for the CPU";
}

std::optional<Handles> handles_of(Backend& backend) {
  OpenClDriver* const driver = driver_of(backend);
  return driver != nullptr ? std::optional(driver->handles()) : std::nullopt;
}

Backend& adopt(cl_command_queue queue) {
  if (backends().empty() || is_forked()) {
    fail<DeviceError>("device_of: {}",
                      is_forked() ? "OpenCL does not work after a fork" : why_absent());
  }
  const std::lock_guard lock(changing);
  std::vector<Backend*> all = known_backends();
  for (Backend* const backend : all) {
    if (driver_of(*backend)->has_queue(queue)) return *backend;
  }
  const auto query = api().clGetCommandQueueInfo;
  if ((ask<cl_command_queue_properties>(query, queue, CL_QUEUE_PROPERTIES) &
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    fail("device_of: the queue runs its work out of order; give one that keeps the order");
  }
  const Handles handles{ask<cl_context>(query, queue, CL_QUEUE_CONTEXT), queue};
  all.push_back(
      make_backend(ask<cl_device_id>(query, queue, CL_QUEUE_DEVICE), all.size(), handles));
  api().clRetainContext(handles.context);
  api().clRetainCommandQueue(queue);
  newest = new List{all, newest};
  return *all.back();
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
    if (!is_forked()) api().clReleaseMemObject(held);
  });
  return {
      {parent != nullptr ? parent : buffer, offset, owner}, bytes, (flags & CL_MEM_READ_ONLY) != 0};
}

}  // namespace plica::gpu::opencl
