// Stands in for NVIDIA's driver on a machine without a GPU. Its memory is the host's, copies happen
// only when somebody waits for them, and kernels do nothing. It refuses what the real one would.
//
//   FAKE_CUDA_VERSION, FAKE_CUDA_SM   what it claims: 13000 and 90 by default
//   FAKE_CUDA_INIT                    the status of cuInit
//   FAKE_CUDA_FREE_MB                 the memory that other programs leave: 64 by default
//   FAKE_CUDA_LOG                     if set, it prints the calls that order work
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

// NOLINTBEGIN(readability-*, performance-no-int-to-ptr): the names and types are CUDA's.
struct CUctx_st {};
struct CUevent_st {
  std::size_t copies = 0;
};

namespace {

constexpr std::size_t kMemory = std::size_t{16} << 30;

CUctx_st contexts[2];
thread_local std::vector<CUcontext> current;
auto& allocations = *new std::map<CUdeviceptr, std::size_t>();
auto& copies = *new std::vector<std::function<void()>>();
std::size_t copies_done = 0;

int setting(const char* variable, int fallback) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : fallback;
}

CUresult in_context() { return current.empty() ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS; }

CUresult logged(const char* call, CUstream stream = nullptr) {
  if (setting("FAKE_CUDA_LOG", 0) != 0) {
    std::printf(stream != nullptr ? "%s %zu\n" : "%s\n", call,
                reinterpret_cast<std::size_t>(stream));
    std::fflush(stdout);
  }
  return in_context();
}

bool is_allocated(CUdeviceptr address, std::size_t bytes) {
  auto after = allocations.upper_bound(address);
  return after != allocations.begin() && (--after, address + bytes <= after->first + after->second);
}

CUresult queue_copy(void* to, const void* from, CUdeviceptr on_device, std::size_t bytes) {
  if (!is_allocated(on_device, bytes)) return CUDA_ERROR_INVALID_VALUE;
  copies.emplace_back([=] { std::memcpy(to, from, bytes); });
  return in_context();
}

CUresult finish(std::size_t count) {
  for (; copies_done < count; ++copies_done) copies[copies_done]();
  return in_context();
}

template <class Place, class Value>
CUresult answer(Place* place, Value value) {
  *place = static_cast<Place>(value);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  return answer(version, setting("FAKE_CUDA_VERSION", 13000));
}
CUresult cuInit(unsigned) { return static_cast<CUresult>(setting("FAKE_CUDA_INIT", 0)); }
CUresult cuGetErrorName(CUresult, const char** name) { return answer(name, "CUDA_ERROR"); }

CUresult cuDeviceGetCount(int* count) { return answer(count, std::size(contexts)); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return answer(bytes, kMemory); }
CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::snprintf(name, length, "Fake GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  const int sm = setting("FAKE_CUDA_SM", 90);
  return answer(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? sm / 10 : sm % 10);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(context, &contexts[device]);
}
CUresult cuCtxPushCurrent(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  current.push_back(context);
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) {
  current.pop_back();
  return CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() { return logged("host waits"), finish(copies.size()); }
CUresult cuCtxRecordEvent(CUcontext, CUevent) { return logged("mark in all"); }
CUresult cuCtxWaitEvent(CUcontext, CUevent) { return logged("all wait"); }

CUresult cuMemAlloc(CUdeviceptr* memory, size_t bytes) {
  std::size_t used = bytes;
  for (const auto& each : allocations) used += each.second;
  if (used >> 20 > static_cast<std::size_t>(setting("FAKE_CUDA_FREE_MB", 64)))
    return CUDA_ERROR_OUT_OF_MEMORY;
  *memory = reinterpret_cast<CUdeviceptr>(std::calloc(bytes, 1));
  allocations[*memory] = bytes;
  return in_context();
}
CUresult cuMemFree(CUdeviceptr memory) {
  if (allocations.erase(memory) == 0 || copies_done < copies.size()) std::abort();
  std::free(reinterpret_cast<void*>(memory));
  return in_context();
}
CUresult cuMemAllocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return in_context();
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute, CUdeviceptr address) {
  if (!is_allocated(address, 1)) return CUDA_ERROR_INVALID_VALUE;
  return answer(static_cast<CUdeviceptr*>(value), address);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  return queue_copy(reinterpret_cast<void*>(to), from, to, bytes);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  return queue_copy(to, reinterpret_cast<void*>(from), from, bytes);
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return answer(event, new CUevent_st()), in_context();
}
CUresult cuEventDestroy(CUevent event) { return delete event, in_context(); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  event->copies = copies.size();
  return logged("mark in", stream);
}
CUresult cuEventSynchronize(CUevent event) { return logged("host waits"), finish(event->copies); }

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  static std::uintptr_t last = 100;
  return answer(stream, reinterpret_cast<CUstream>(++last));
}
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return answer(context, &contexts[0]); }
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return answer(id, reinterpret_cast<std::uintptr_t>(stream));
}
CUresult cuStreamQuery(CUstream) { return CUDA_ERROR_NOT_READY; }
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) { return logged("wait in", stream); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const std::string_view start(static_cast<const char*>(image));
  *module = reinterpret_cast<CUmodule>(contexts);
  if (start.starts_with("\177ELF")) return logged("load machine code");
  return start.find(".entry run") != std::string_view::npos ? logged("load PTX")
                                                            : CUDA_ERROR_INVALID_IMAGE;
}
CUresult cuModuleUnload(CUmodule) { return in_context(); }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return in_context(); }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) {
  return answer(value, 1024);
}
CUresult cuLaunchKernel(CUfunction, unsigned x, unsigned y, unsigned z, unsigned items, unsigned,
                        unsigned, unsigned, CUstream stream, void**, void**) {
  if (x == 0 || x > INT32_MAX || y > 65535 || z > 65535 || items > 1024)
    return CUDA_ERROR_INVALID_VALUE;
  return logged("launch in", stream);
}
// NOLINTEND(readability-*, performance-no-int-to-ptr)
