// The functions of CUDA's driver, which is opened at run time.
#pragma once

#include <cuda.h>

#include <string>

#include "backend/gpu/shared_library.h"

namespace plica::gpu::cuda {

// clang-format off
#define PLICA_FOR_EACH_CUDA_FUNCTION(X) \
  X(cuCtxPopCurrent)                    \
  X(cuCtxPushCurrent)                   \
  X(cuCtxSynchronize)                   \
  X(cuDeviceGet)                        \
  X(cuDeviceGetAttribute)               \
  X(cuDeviceGetCount)                   \
  X(cuDeviceGetName)                    \
  X(cuDevicePrimaryCtxRetain)           \
  X(cuDeviceTotalMem)                   \
  X(cuDriverGetVersion)                 \
  X(cuEventCreate)                      \
  X(cuEventDestroy)                     \
  X(cuEventRecord)                      \
  X(cuEventSynchronize)                 \
  X(cuFuncGetAttribute)                 \
  X(cuGetErrorName)                     \
  X(cuInit)                             \
  X(cuLaunchKernel)                     \
  X(cuMemAlloc)                         \
  X(cuMemAllocHost)                     \
  X(cuMemFree)                          \
  X(cuMemcpyDtoHAsync)                  \
  X(cuMemcpyHtoDAsync)                  \
  X(cuModuleGetFunction)                \
  X(cuModuleLoadData)                   \
  X(cuModuleUnload)                     \
  X(cuPointerGetAttribute)              \
  X(cuStreamGetCtx)                     \
  X(cuStreamGetId)                      \
  X(cuStreamQuery)                      \
  X(cuStreamWaitEvent)

// These came with CUDA 12.5, and are null before.
#define PLICA_FOR_EACH_NEWER_CUDA_FUNCTION(X) \
  X(cuCtxRecordEvent)                         \
  X(cuCtxWaitEvent)
// clang-format on

struct Api {
  PLICA_FOR_EACH_CUDA_FUNCTION(PLICA_DECLARE_POINTER)
  PLICA_FOR_EACH_NEWER_CUDA_FUNCTION(PLICA_DECLARE_POINTER)
  int version = 0;      // Of the CUDA that the driver is for: 12040 is 12.4.
  std::string failure;  // Why the functions cannot be used, if they cannot.
};

// Opens `PLICA_CUDA_LIBRARY`, or else the system's driver, when it is first called.
const Api& api();

// What went wrong in `call`, and what to do.
std::string describe(CUresult status, const char* call);

// Throws that, unless `status` is success.
void check(CUresult status, const char* call);

// Makes a context the calling thread's while it lives, and then leaves the thread as it was.
class InContext {
 public:
  explicit InContext(CUcontext context);
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext();
};

// A mark in a queue, for the host or another queue to wait for. It needs a current context.
class Event {
 public:
  Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { api().cuEventDestroy(event_); }

  CUevent get() const { return event_; }
  void record(CUstream stream) const;
  // Returns at once if nothing was recorded.
  void wait() const;

 private:
  CUevent event_ = nullptr;
};

}  // namespace plica::gpu::cuda
