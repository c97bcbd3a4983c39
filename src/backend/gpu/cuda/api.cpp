#include "backend/gpu/cuda/api.h"

#include "base/fail.h"
#include "runtime/environment.h"

namespace plica::gpu::cuda {
namespace {

constexpr int kOldestVersion = 12000;

Api load() {
  SharedLibrary library(environment_text("PLICA_CUDA_LIBRARY").value_or("libcuda.so.1"));
  Api loaded;
  library.find(loaded.cuDriverGetVersion, "cuDriverGetVersion");
  if (loaded.cuDriverGetVersion != nullptr &&
      loaded.cuDriverGetVersion(&loaded.version) == CUDA_SUCCESS &&
      loaded.version < kOldestVersion) {
    loaded.failure =
        fmt::format("NVIDIA's driver is for CUDA {}.{}; update it to one for {}.0 or later",
                    loaded.version / 1000, loaded.version % 1000 / 10, kOldestVersion / 1000);
    return loaded;
  }
#define PLICA_X(function) library.require(loaded.function, PLICA_SYMBOL_OF(function));
  PLICA_FOR_EACH_CUDA_FUNCTION(PLICA_X)
#undef PLICA_X
#define PLICA_X(function) library.find(loaded.function, PLICA_SYMBOL_OF(function));
  PLICA_FOR_EACH_NEWER_CUDA_FUNCTION(PLICA_X)
#undef PLICA_X
  if (!library.failure().empty()) {
    loaded.failure =
        fmt::format("NVIDIA's driver did not open ({}); install it", library.failure());
  }
  return loaded;
}

const char* remedy_for(CUresult status) {
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "release() tensors, call empty_pool(), and empty other libraries' caches";
    case CUDA_ERROR_NOT_INITIALIZED:
      return "a process that is forked after any library has used CUDA cannot use it, so start "
             "workers with the \"spawn\" method";
    case CUDA_ERROR_NO_DEVICE:
      return "check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_STUB_LIBRARY:
      return "this libcuda is the toolkit's stub, so take its folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "libcuda and the kernel's module differ in version, so restart or reinstall the "
             "driver";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_IMAGE:
      return "NVRTC does not match the driver, so install the one for the CUDA version that "
             "nvidia-smi shows";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
      return "an earlier kernel of this process has failed, so restart it; CUDA_LAUNCH_BLOCKING=1 "
             "shows which";
    default:
      return "cuda.h explains it";
  }
}

}  // namespace

const Api& api() {
  static const Api* const loaded = new Api(load());  // Tensors can outlive main.
  return *loaded;
}

std::string describe(CUresult status, const char* call) {
  const char* name = nullptr;
  api().cuGetErrorName(status, &name);
  return fmt::format("CUDA refused {} with {} ({}); {}", call, name != nullptr ? name : "an error",
                     static_cast<int>(status), remedy_for(status));
}

void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw MemoryError(describe(status, call));
  throw DeviceError(describe(status, call));
}

InContext::InContext(CUcontext context) {
  check(api().cuCtxPushCurrent(context), "cuCtxPushCurrent");
}

InContext::~InContext() {
  CUcontext popped = nullptr;
  api().cuCtxPopCurrent(&popped);
}

Event::Event() { check(api().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "cuEventCreate"); }

void Event::record(CUstream stream) const {
  check(api().cuEventRecord(event_, stream), "cuEventRecord");
}

void Event::wait() const { check(api().cuEventSynchronize(event_), "cuEventSynchronize"); }

}  // namespace plica::gpu::cuda
