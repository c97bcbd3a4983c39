// A loader in front of the real one, whose devices offer no more than OpenCL asks of them. They
// flush subnormal float32 to 0, and find memory for a buffer only when it is first used.
//
//   FRUGAL_OPENCL_BYTES       the memory that there is, whatever the device says
//   FRUGAL_OPENCL_VERSION, FRUGAL_OPENCL_C_VERSION, FRUGAL_OPENCL_PROFILE   what it says of those
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(loader(), #function))

namespace {

void* loader() { return dlopen("libOpenCL.so.1", RTLD_NOW); }

struct Buffers {
  std::mutex mutex;
  std::map<cl_mem, std::size_t> waiting;
  std::map<cl_mem, std::size_t> placed;
};

Buffers& buffers() {
  static auto* const all = new Buffers();
  return *all;
}

// Returns whether the buffer has memory now.
bool place(cl_mem buffer) {
  const std::lock_guard lock(buffers().mutex);
  const auto found = buffers().waiting.find(buffer);
  const char* const limit = std::getenv("FRUGAL_OPENCL_BYTES");
  if (found == buffers().waiting.end() || limit == nullptr) return true;
  std::size_t bytes = found->second;
  for (const auto& each : buffers().placed) bytes += each.second;
  if (bytes > std::stoull(limit)) return false;
  buffers().placed.insert(buffers().waiting.extract(found));
  return true;
}

const char* chosen_text(cl_device_info fact) {
  if (fact == CL_DEVICE_VERSION) return std::getenv("FRUGAL_OPENCL_VERSION");
  if (fact == CL_DEVICE_OPENCL_C_VERSION) return std::getenv("FRUGAL_OPENCL_C_VERSION");
  if (fact == CL_DEVICE_PROFILE) return std::getenv("FRUGAL_OPENCL_PROFILE");
  return fact == CL_DRIVER_VERSION ? "frugal" : nullptr;  // Its kernels are cached apart.
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info fact, std::size_t room, void* answer,
                       std::size_t* size) {
  if (const char* const text = chosen_text(fact)) {
    if (size != nullptr) *size = std::strlen(text) + 1;
    if (answer != nullptr) std::strncpy(static_cast<char*>(answer), text, room);
    return CL_SUCCESS;
  }
  const cl_int status = REAL(clGetDeviceInfo)(device, fact, room, answer, size);
  if (fact == CL_DEVICE_SINGLE_FP_CONFIG && answer != nullptr)
    *static_cast<cl_device_fp_config*>(answer) &= ~cl_device_fp_config{CL_FP_DENORM};
  return status;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  const std::string flushing = std::string(options) + " -cl-denorms-are-zero";
  return REAL(clBuildProgram)(program, count, devices, flushing.c_str(), notify, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                      cl_int* status) {
  cl_mem buffer = REAL(clCreateBuffer)(context, flags, bytes, host, status);
  const std::lock_guard lock(buffers().mutex);
  buffers().waiting[buffer] = bytes;
  return buffer;
}

cl_int clReleaseMemObject(cl_mem buffer) {
  const std::lock_guard lock(buffers().mutex);
  buffers().waiting.erase(buffer);
  buffers().placed.erase(buffer);
  return REAL(clReleaseMemObject)(buffer);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                            std::size_t offset, std::size_t bytes, const void* from, cl_uint count,
                            const cl_event* events, cl_event* event) {
  if (!place(buffer)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, bytes, from, count, events,
                                    event);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
