// OpenCL's functions, from a loader that is opened at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

#include "backend/gpu/shared_library.h"

namespace plica::gpu::opencl {

// clang-format off
#define PLICA_FOR_EACH_OPENCL_FUNCTION(X) \
  X(clBuildProgram)                       \
  X(clCreateBuffer)                       \
  X(clCreateCommandQueue)                 \
  X(clCreateContext)                      \
  X(clCreateKernel)                       \
  X(clCreateProgramWithBinary)            \
  X(clCreateProgramWithSource)            \
  X(clEnqueueNDRangeKernel)               \
  X(clEnqueueReadBuffer)                  \
  X(clEnqueueWriteBuffer)                 \
  X(clFinish)                             \
  X(clFlush)                              \
  X(clGetCommandQueueInfo)                \
  X(clGetDeviceIDs)                       \
  X(clGetDeviceInfo)                      \
  X(clGetKernelWorkGroupInfo)             \
  X(clGetMemObjectInfo)                   \
  X(clGetPlatformIDs)                     \
  X(clGetProgramBuildInfo)                \
  X(clGetProgramInfo)                     \
  X(clReleaseContext)                     \
  X(clReleaseKernel)                      \
  X(clReleaseMemObject)                   \
  X(clReleaseProgram)                     \
  X(clRetainCommandQueue)                 \
  X(clRetainContext)                      \
  X(clRetainMemObject)                    \
  X(clSetKernelArg)
// clang-format on

struct Api {
  PLICA_FOR_EACH_OPENCL_FUNCTION(PLICA_DECLARE_POINTER)
  std::string failure;  // Why there are no functions, if there are none.
};

// Opens `PLICA_OPENCL_LIBRARY`, or else the program's or the system's loader, when it is first
// called.
const Api& api();

// Throws unless `status` is success.
void check(cl_int status, const char* call);

// The answer of one of OpenCL's many `clGet...Info` functions.
template <class T, class Query, class... Arguments>
T ask(Query query, Arguments... arguments) {
  const char* const call = "a query";
  T answer{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    check(query(arguments..., 0, nullptr, &size), call);
    answer.resize(size);
    check(query(arguments..., size, answer.data(), nullptr), call);
    answer.erase(answer.find_last_not_of(std::string(" \n\0", 3)) + 1);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
    check(query(arguments..., sizeof(T), &answer, nullptr), call);
  }
  return answer;
}

}  // namespace plica::gpu::opencl
