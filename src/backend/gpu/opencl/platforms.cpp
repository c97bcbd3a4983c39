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

// The first number of "OpenCL 1.2 ..." or "OpenCL C 1.2 ...", as 12.
int version_in(std::string_view text) {
  const std::size_t point = text.find('.');
  if (point == 0 || point >= text.size() - 1) return 0;
  return 10 * (text[point - 1] - '0') + (text[point + 1] - '0');
}

// What keeps plica's kernels from a device, or nothing.
std::string obstacle_of(cl_device_id device) {
  const auto text = [&](cl_device_info fact) {
    return ask<std::string>(api().clGetDeviceInfo, device, fact);
  };
  const auto has = [&](cl_device_info fact) {
    return ask<cl_bool>(api().clGetDeviceInfo, device, fact) == CL_TRUE;
  };
  // OpenCL 1.0 cannot be asked for the second.
  for (const cl_device_info fact : {CL_DEVICE_VERSION, CL_DEVICE_OPENCL_C_VERSION}) {
    if (version_in(text(fact)) < 12)
      return fmt::format("has only \"{}\", and plica needs 1.2; update its driver", text(fact));
  }
  if (text(CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" &&
      text(CL_DEVICE_EXTENSIONS).find("cles_khr_int64") == std::string::npos) {
    return "has no 64-bit integers";
  }
  if (!has(CL_DEVICE_AVAILABLE)) return "is not available";
  if (!has(CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
  return has(CL_DEVICE_ENDIAN_LITTLE) ? "" : "is big-endian";
}

// Throws if the device cannot run plica's kernels.
Backend* make_backend(cl_device_id device, std::size_t number, Handles handles) {
  const auto query = api().clGetDeviceInfo;
  if (const std::string obstacle = obstacle_of(device); !obstacle.empty()) {
    fail<DeviceError>("OpenCL's device {} {}", ask<std::string>(query, device, CL_DEVICE_NAME),
                      obstacle);
  }
  DeviceFacts facts{
      .name = fmt::format("opencl:{}", number),
      .kind = kind_of(ask<cl_device_type>(query, device, CL_DEVICE_TYPE)),
      .model = ask<std::string>(query, device, CL_DEVICE_NAME),
      .memory = static_cast<Index>(ask<cl_ulong>(query, device, CL_DEVICE_GLOBAL_MEM_SIZE)),
      .largest_buffer =
          static_cast<Index>(ask<cl_ulong>(query, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      .has_float64 = ask<std::string>(query, device, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") !=
                     std::string::npos,
      .has_subnormals =
          (ask<cl_device_fp_config>(query, device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) != 0,
      .has_addresses = false};
  return new GpuBackend(std::move(facts), std::make_unique<OpenClDriver>(device, handles));
}

// A platform or a device that does not serve is left out, so that the others stay usable.
DeviceList::Found find_backends() {
  DeviceList::Found found = {{}, api().failure};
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
        found.backends.push_back(make_backend(device, found.backends.size(), {}));
      } catch (const DeviceError& error) {
        found.absence = error.what();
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
  DeviceList::Found found = find_backends();
  std::atexit(finish_queues);
  if (found.backends.empty() && found.absence.empty()) {
    found.absence =
        "OpenCL has no platform with a device; install your GPU's driver, or PoCL for the CPU";
  }
  return found;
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
