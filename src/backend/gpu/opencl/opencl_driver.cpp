#include "backend/gpu/opencl/opencl_driver.h"

#include <algorithm>
#include <vector>

namespace plica::gpu::opencl {
namespace {

constexpr std::string_view kPrelude = R"(#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64; typedef uint4 u128;
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
#define pack128(x, y, z, w) ((uint4)(x, y, z, w))
#define KERNEL(n) __kernel __attribute__((reqd_work_group_size(n, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define GROUP get_group_id(0)
#define ITEM ((uint)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#define f32_of(bits) as_float((uint)(bits))
#define f32_bits(number) as_uint(number)
#define f64_of(bits) as_double((ulong)(bits))
#define f64_bits(number) as_ulong(number)
#define high_u32(a, b) ((uint)((ulong)(a) * (b) >> 32))
#define high_u64(a, b) mul_hi(a, b)
)";

constexpr Index kLongestQueue = 8192;

// The ways in which drivers say so, when a buffer is made or first written.
constexpr cl_int kLackOfMemory[] = {CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES,
                                    CL_OUT_OF_HOST_MEMORY, CL_INVALID_BUFFER_SIZE,
                                    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST};

struct ReleaseProgram {
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
};
using Program = std::unique_ptr<_cl_program, ReleaseProgram>;

class OpenClKernel final : public Kernel {
 public:
  OpenClKernel(cl_program program, cl_device_id device, cl_command_queue queue) : queue_(queue) {
    cl_int status = CL_SUCCESS;
    kernel_.reset(api().clCreateKernel(program, kEntryPoint, &status));
    check(status, "clCreateKernel");
    group_size_ = static_cast<int>(ask<std::size_t>(api().clGetKernelWorkGroupInfo, kernel_.get(),
                                                    device, CL_KERNEL_WORK_GROUP_SIZE));
  }

  int group_size() const override { return group_size_; }

  void launch(Index groups, int group_size, std::span<const Value> arguments) const override {
    const std::size_t local = group_size;
    const std::size_t global = groups * local;
    const std::lock_guard lock(arguments_);
    for (cl_uint i = 0; i < arguments.size(); ++i) {
      check(api().clSetKernelArg(kernel_.get(), i, arguments[i].bytes, &arguments[i].bits),
            "clSetKernelArg");
    }
    check(api().clEnqueueNDRangeKernel(queue_, kernel_.get(), 1, nullptr, &global, &local, 0,
                                       nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

 private:
  struct Release {
    void operator()(cl_kernel kernel) const {
      if (!device_list().is_forked()) api().clReleaseKernel(kernel);
    }
  };

  cl_command_queue queue_;
  std::unique_ptr<_cl_kernel, Release> kernel_;
  int group_size_;
  mutable std::mutex arguments_;  // A kernel object has one set of them.
};

std::string options_for(cl_device_id device) {
  const auto rounding =
      ask<cl_device_fp_config>(api().clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG);
  const bool exact = (rounding & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return std::string("-cl-std=CL1.2 -w") + (exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

}  // namespace

OpenClDriver::OpenClDriver(cl_device_id device, Handles handles)
    : device_(device),
      options_(options_for(device)),
      identity_(options_ + '\n'),
      opened_(handles.queue != nullptr),
      handles_(handles) {
  const auto query = api().clGetDeviceInfo;
  std::vector<std::size_t> items(ask<cl_uint>(query, device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(query(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, items.size() * sizeof(items[0]), items.data(),
              nullptr),
        "a query");
  const auto group = ask<std::size_t>(query, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  hardware_ = {static_cast<int>(std::min(group, items[0])),
               static_cast<Index>(ask<cl_ulong>(query, device, CL_DEVICE_LOCAL_MEM_SIZE)),
               static_cast<int>(std::min<std::size_t>(
                   ask<std::size_t>(query, device, CL_DEVICE_MAX_PARAMETER_SIZE), 4096))};
  for (const cl_device_info fact :
       {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    identity_ += ask<std::string>(query, device, fact) + '\n';
  }
}

void OpenClDriver::check_usable() const { device_list().check_usable(); }

Handles OpenClDriver::handles() {
  check_usable();
  if (opened_) return handles_;
  const std::lock_guard lock(opening_);
  if (opened_) return handles_;
  const auto platform = ask<cl_platform_id>(api().clGetDeviceInfo, device_, CL_DEVICE_PLATFORM);
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int status = CL_SUCCESS;
  cl_context context = api().clCreateContext(properties, 1, &device_, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = api().clCreateCommandQueue(context, device_, 0, &status);
  if (status != CL_SUCCESS) api().clReleaseContext(context);
  check(status, "clCreateCommandQueue");
  handles_ = {context, queue};
  opened_ = true;
  return handles_;
}

std::string_view OpenClDriver::prelude() const { return kPrelude; }

Driver::Built OpenClDriver::build(const std::string& source, bool with_binary) {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  const Program program(
      api().clCreateProgramWithSource(handles().context, 1, &text, nullptr, &status));
  check(status, "clCreateProgramWithSource");
  status = api().clBuildProgram(program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    fail_to_build("OpenCL", ask<std::string>(api().clGetProgramBuildInfo, program.get(), device_,
                                             CL_PROGRAM_BUILD_LOG));
  }
  check(status, "clBuildProgram");
  return {std::make_unique<OpenClKernel>(program.get(), device_, handles_.queue),
          with_binary ? binary_of(program.get()) : ""};
}

// A program has a binary for each device of its context, which may be a user's.
std::string OpenClDriver::binary_of(cl_program program) const {
  const auto query = api().clGetProgramInfo;
  const auto count = ask<cl_uint>(query, program, CL_PROGRAM_NUM_DEVICES);
  std::vector<cl_device_id> devices(count);
  std::vector<std::size_t> sizes(count);
  const auto fill = [&](cl_program_info fact, auto& list) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
    return query(program, fact, count * sizeof(list[0]), list.data(), nullptr) == CL_SUCCESS;
  };
  if (!fill(CL_PROGRAM_DEVICES, devices) || !fill(CL_PROGRAM_BINARY_SIZES, sizes)) return {};
  std::vector<std::string> binaries(count);
  std::vector<char*> places(count);
  for (cl_uint i = 0; i < count; ++i) places[i] = binaries[i].assign(sizes[i], '\0').data();
  const std::size_t ours = std::ranges::find(devices, device_) - devices.begin();
  return ours < count && fill(CL_PROGRAM_BINARIES, places) ? binaries[ours] : "";
}

std::unique_ptr<Kernel> OpenClDriver::load(std::string_view binary) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  const Program program(api().clCreateProgramWithBinary(handles().context, 1, &device_, &size,
                                                        &bytes, nullptr, nullptr));
  if (!program || api().clBuildProgram(program.get(), 1, &device_, options_.c_str(), nullptr,
                                       nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return std::make_unique<OpenClKernel>(program.get(), device_, handles_.queue);
}

cl_command_queue OpenClDriver::side_queue() {
  cl_context context = handles().context;
  const std::lock_guard lock(opening_);
  if (side_queue_ == nullptr) {
    cl_int status = CL_SUCCESS;
    side_queue_ = api().clCreateCommandQueue(context, device_, 0, &status);
    check(status, "clCreateCommandQueue");
  }
  return side_queue_;
}

// A driver may put off an allocation until its first use, when the pool could no longer make room
// and other work would fail. So a byte is written now.
void* OpenClDriver::allocate(Index bytes) {
  cl_command_queue queue = side_queue();
  cl_int status = CL_SUCCESS;
  cl_mem memory =
      api().clCreateBuffer(handles_.context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
  if (status == CL_SUCCESS) {
    const std::byte zero{};
    status = api().clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, 1, &zero, 0, nullptr, nullptr);
    if (status == CL_SUCCESS) return memory;
    api().clReleaseMemObject(memory);
  }
  if (std::ranges::count(kLackOfMemory, status) == 0) check(status, "an allocation");
  return nullptr;
}

void OpenClDriver::free(void* memory) noexcept {
  if (device_list().is_forked()) return;
  api().clFinish(handles_.queue);
  api().clReleaseMemObject(static_cast<cl_mem>(memory));
}

void OpenClDriver::upload(const std::byte* from, const Buffer& to, Index bytes) {
  check(api().clEnqueueWriteBuffer(handles().queue, static_cast<cl_mem>(to.base), CL_TRUE,
                                   to.offset, bytes, from, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void OpenClDriver::download(const Buffer& from, std::byte* to, Index bytes) {
  check(api().clEnqueueReadBuffer(handles().queue, static_cast<cl_mem>(from.base), CL_TRUE,
                                  from.offset, bytes, to, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void OpenClDriver::submit(Index launches) {
  queued_ += launches;
  if (queued_ > kLongestQueue) return finish();
  check(api().clFlush(handles().queue), "clFlush");
}

// A forked process has queued nothing.
void OpenClDriver::finish() {
  queued_ = 0;
  if (opened_ && !device_list().is_forked()) check(api().clFinish(handles_.queue), "clFinish");
}

}  // namespace plica::gpu::opencl
