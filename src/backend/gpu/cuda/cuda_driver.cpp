#include "backend/gpu/cuda/cuda_driver.h"

#include <plica/small_vector.h>

#include "base/fail.h"

namespace plica::gpu::cuda {
namespace {

// For destructors. A forked child owns nothing, and at exit the driver may have gone already.
template <class Work>
void quietly_in(CUcontext context, const Work& work) noexcept {
  if (device_list().is_forked()) return;
  try {
    const InContext current(context);
    work();
  } catch (const std::exception&) {
    return;  // A context that has failed says so again at its next use.
  }
}

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const std::string& binary, CUcontext context, CUstream stream)
      : module_(nullptr, {context}), stream_(stream) {
    const InContext current(context);
    CUmodule module = nullptr;
    check(api().cuModuleLoadData(&module, binary.c_str()), "cuModuleLoadData");
    module_.reset(module);
    check(api().cuModuleGetFunction(&function_, module, kEntryPoint), "cuModuleGetFunction");
    check(
        api().cuFuncGetAttribute(&group_size_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function_),
        "cuFuncGetAttribute");
  }

  int group_size() const override { return group_size_; }

  // A grid has only its first axis, because the others end at 65,535.
  void launch(Index groups, int group_size, std::span<const Value> arguments) const override {
    if (groups > kMostGroups) {
      fail<DeviceError>("CUDA cannot launch {} groups at once; work in parts", groups);
    }
    SmallVector<void*, 64> places;
    for (const Value& value : arguments) places.push_back(const_cast<std::uint64_t*>(&value.bits));
    const InContext current(module_.get_deleter().context);
    check(api().cuLaunchKernel(function_, static_cast<unsigned>(groups), 1, 1, group_size, 1, 1, 0,
                               stream_, places.data(), nullptr),
          "cuLaunchKernel");
  }

 private:
  struct Unload {
    void operator()(CUmodule module) const {
      quietly_in(context, [&] {
        api().cuCtxSynchronize();
        api().cuModuleUnload(module);
      });
    }
    CUcontext context;
  };

  std::unique_ptr<CUmod_st, Unload> module_;
  CUstream stream_;
  CUfunction function_ = nullptr;
  int group_size_ = 0;
};

CUdeviceptr address_of(const Buffer& buffer) {
  return reinterpret_cast<std::uintptr_t>(buffer.base) + buffer.offset;
}

}  // namespace

CudaDriver::CudaDriver(int ordinal, Queue queue) : ordinal_(ordinal), queue_(queue) {
  check(api().cuDeviceGet(&device_, ordinal), "cuDeviceGet");
}

void CudaDriver::check_usable() const { device_list().check_usable(); }

// Threads that race each retain the same context, and nobody releases it.
CUcontext CudaDriver::context() const {
  check_usable();
  CUcontext context = context_;
  if (context != nullptr) return context;
  check(api().cuDevicePrimaryCtxRetain(&context, device_), "cuDevicePrimaryCtxRetain");
  return context_ = context;
}

int CudaDriver::attribute(CUdevice_attribute which) const {
  check_usable();
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, which, device_), "cuDeviceGetAttribute");
  return value;
}

const Compiler& CudaDriver::compiler() const {
  return compiler_.get([&] {
    return Compiler(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                    api().version);
  });
}

Driver::Built CudaDriver::build(const std::string& source, bool with_binary) {
  std::string binary = compiler().compile(source).binary;
  auto kernel = std::make_unique<CudaKernel>(binary, context(), queue_.stream);
  return {std::move(kernel), with_binary ? std::move(binary) : ""};
}

std::unique_ptr<Kernel> CudaDriver::load(std::string_view binary) {
  try {
    return std::make_unique<CudaKernel>(std::string(binary), context(), queue_.stream);
  } catch (const DeviceError&) {
    return nullptr;  // If the fault is not the binary's, building meets it again.
  }
}

void* CudaDriver::allocate(Index bytes) {
  const InContext current(context());
  CUdeviceptr memory = 0;
  const CUresult status = api().cuMemAlloc(&memory, bytes);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  check(status, "cuMemAlloc");
  return reinterpret_cast<void*>(memory);  // NOLINT(performance-no-int-to-ptr)
}

void CudaDriver::free(void* memory) noexcept {
  quietly_in(context_, [&] {
    api().cuCtxSynchronize();
    api().cuMemFree(reinterpret_cast<std::uintptr_t>(memory));
  });
}

Staging& CudaDriver::staging() {
  const std::lock_guard lock(making_staging_);
  if (!staging_) staging_ = std::make_unique<Staging>();
  return *staging_;
}

void CudaDriver::upload(const std::byte* from, const Buffer& to, Index bytes) {
  const InContext current(context());
  staging().upload(from, address_of(to), bytes, queue_.stream);
}

void CudaDriver::download(const Buffer& from, std::byte* to, Index bytes) {
  const InContext current(context());
  staging().download(address_of(from), to, bytes, queue_.stream);
}

// A forked process has queued nothing.
void CudaDriver::finish() {
  if (context_ == nullptr || device_list().is_forked()) return;
  const InContext current(context_);
  check(api().cuCtxSynchronize(), "cuCtxSynchronize");
}

void CudaDriver::check_reaches(const char* operation, const void* address) const {
  const InContext current(context());
  const auto wanted = reinterpret_cast<std::uintptr_t>(address);
  CUdeviceptr reached = 0;
  const CUresult status =
      api().cuPointerGetAttribute(&reached, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, wanted);
  if (status != CUDA_ERROR_INVALID_VALUE) check(status, "cuPointerGetAttribute");
  if (reached == wanted) return;
  fail("{}: cuda:{} cannot reach the address {}; give its own memory, and a layout within that",
       operation, ordinal_, address);
}

void CudaDriver::precede(CUstream stream) const {
  if (stream == queue_.stream) return;
  const InContext current(context());
  const Event queued;
  queued.record(queue_.stream);
  check(api().cuStreamWaitEvent(stream, queued.get(), CU_EVENT_WAIT_DEFAULT), "cuStreamWaitEvent");
}

// With an older driver, the host waits instead.
void CudaDriver::precede_all() const noexcept {
  quietly_in(context_, [&] {
    if (api().cuStreamQuery(queue_.stream) == CUDA_SUCCESS) return;
    const Event queued;
    queued.record(queue_.stream);
    if (api().cuCtxWaitEvent == nullptr ||
        api().cuCtxWaitEvent(context_, queued.get()) != CUDA_SUCCESS) {
      queued.wait();
    }
  });
}

void CudaDriver::follow_all() const noexcept {
  quietly_in(context_, [&] {
    const Event queued;
    if (api().cuCtxRecordEvent == nullptr ||
        api().cuCtxRecordEvent(context_, queued.get()) != CUDA_SUCCESS ||
        api().cuStreamWaitEvent(queue_.stream, queued.get(), CU_EVENT_WAIT_DEFAULT) !=
            CUDA_SUCCESS) {
      api().cuCtxSynchronize();
    }
  });
}

}  // namespace plica::gpu::cuda
