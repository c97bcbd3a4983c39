#include "backend/gpu/opencl/api.h"

#include "base/fail.h"
#include "runtime/environment.h"

namespace plica::gpu::opencl {
namespace {

SharedLibrary open_loader() {
  if (const auto chosen = environment_text("PLICA_OPENCL_LIBRARY")) return SharedLibrary(*chosen);
  // A program that has OpenCL already makes its handles with that one.
  SharedLibrary program;
  if (program.address_of("clGetPlatformIDs") != nullptr) return program;
  return SharedLibrary("libOpenCL.so.1");
}

Api load() {
  SharedLibrary library = open_loader();
  Api loaded;
#define PLICA_X(function) library.require(loaded.function, #function);
  PLICA_FOR_EACH_OPENCL_FUNCTION(PLICA_X)
#undef PLICA_X
  if (!library.failure().empty()) {
    loaded.failure = fmt::format("The OpenCL loader did not open ({}); install one for OpenCL 1.2",
                                 library.failure());
  }
  return loaded;
}

}  // namespace

const Api& api() {
  static const Api* const loaded = new Api(load());  // Tensors can outlive main.
  return *loaded;
}

void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    fail<MemoryError>("OpenCL ran out of memory in {}; release() tensors, and call empty_pool()",
                      call);
  }
  fail<DeviceError>("OpenCL refused {} with error {}, which CL/cl.h names", call, status);
}

}  // namespace plica::gpu::opencl
