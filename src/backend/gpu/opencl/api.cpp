#include "backend/gpu/opencl/api.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "base/fail.h"

namespace plica::gpu::opencl {
namespace {

std::atomic<bool> forked = false;

Api load() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  const char* const chosen = std::getenv("PLICA_OPENCL_LIBRARY");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  const char* const name = is_chosen ? chosen : "libOpenCL.so.1";
  // A program that has OpenCL already makes its handles with that one.
  const bool is_linked = !is_chosen && dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr;
  void* const library = is_linked ? RTLD_DEFAULT : dlopen(name, RTLD_NOW | RTLD_LOCAL);
  Api loaded;
  if (!is_linked && library == nullptr) {
    loaded.failure = fmt::format("The OpenCL loader did not open ({}); install it", dlerror());
    return loaded;
  }
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr)
      loaded.failure = fmt::format("{} lacks {}; plica needs OpenCL 1.2", name, symbol);
  };
#define PLICA_X(function) find(loaded.function, #function);
  PLICA_FOR_EACH_OPENCL_FUNCTION(PLICA_X)
#undef PLICA_X
  return loaded;
}

}  // namespace

const Api& api() {
  static const Api* const loaded = new Api(load());  // Tensors can outlive main.
  return *loaded;
}

bool is_forked() { return forked; }

void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    fail<MemoryError>("OpenCL ran out of memory in {}; release() tensors, and call empty_pool()",
                      call);
  }
  fail<DeviceError>("OpenCL refused {} with error {}, which CL/cl.h names", call, status);
}

}  // namespace plica::gpu::opencl
