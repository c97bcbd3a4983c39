// A program with OpenCL code of its own.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "support/targets.h"

namespace plica::testing {
namespace {

class OwnQueue : public ::testing::Test {
 protected:
  OwnQueue() {
    clGetCommandQueueInfo(opencl::queue_of("opencl"), CL_QUEUE_DEVICE, sizeof(void*), &id, nullptr);
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, id, 0, nullptr);
    device = opencl::device_of(queue);
  }
  ~OwnQueue() override {
    clFinish(queue);
    for (cl_mem buffer : buffers) clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  // It holds 0 to 1023.
  cl_mem counting_buffer(cl_mem_flags flags = CL_MEM_READ_WRITE) {
    Cells cells = Oracle::numbered({1024}).cells();
    return buffers.emplace_back(
        clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, 8192, cells.data(), nullptr));
  }

  cl_device_id id = nullptr;
  cl_context context;
  cl_command_queue queue;
  Device device;
  std::vector<cl_mem> buffers;
};

TEST_F(OwnQueue, BuffersAreSharedBothWays) {
  EXPECT_EQ(opencl::device_of(queue), device);
  EXPECT_EQ(opencl::context_of(device), context);
  cl_mem buffer = counting_buffer();
  const Tensor shared = opencl::from_buffer(buffer, device, int64, {2, 2}, {1, -10}, 20);
  EXPECT_EQ(values(shared), (Cells{20, 10, 21, 11}));
  const Tensor before = shared.roll({1}, {0});
  const opencl::SharedBuffer row = opencl::share(shared[1], true);
  EXPECT_EQ(row.buffer, buffer);
  EXPECT_EQ(row.strides, Strides{-10});
  ASSERT_TRUE(row.writable);
  const Index seven = 7;
  clEnqueueFillBuffer(queue, row.buffer, &seven, 8, row.offset * 8, 8, 0, nullptr, nullptr);
  EXPECT_EQ(values(shared), (Cells{20, 10, 7, 11}));
  EXPECT_EQ(values(before), (Cells{21, 11, 20, 10}));
}

TEST_F(OwnQueue, ResultsKeepTheirValuesWhenOtherKernelsWriteTheBuffer) {
  const Tensor borrowed = opencl::from_buffer(counting_buffer(), device, int64, {1024});
  const Tensor own = counting({1024}).to(device);
  for (const Tensor& x : {borrowed, own}) {
    const opencl::SharedBuffer shared = opencl::share(x, true);
    const Tensor total = sum(x);
    const Tensor twice = x.tile({2});
    const Tensor fused = [&] {
      const auto scope = fuse();
      return x * 2 + 1;
    }();
    const Index seven = 7;
    clEnqueueFillBuffer(queue, shared.buffer, &seven, 8, shared.offset * 8, 8192, 0, nullptr,
                        nullptr);
    EXPECT_EQ(x.at<int>({3}), 7);
    EXPECT_EQ(total.item<int>(), 1023 * 512);
    EXPECT_EQ(twice.at<int>({1027}), 3);
    EXPECT_EQ(fused.at<int>({5}), 11);
  }
  EXPECT_FALSE(sum(borrowed).is_pending());
  EXPECT_TRUE(sum(own).is_pending());
}

TEST_F(OwnQueue, WorkIsQueuedWithoutWaiting) {
  const Tensor t = counting({3}).to(device);
  cl_event gate = clCreateUserEvent(context, nullptr);
  clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr);
  const Tensor result = t.flip({0}).pad({{1, 0}}, PadMode::Constant, 9).copy();
  t.release();
  const Tensor reused = zeros({3}, int64, Order::C, device);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clReleaseEvent(gate);
  EXPECT_EQ(values(result), (Cells{9, 2, 1, 0}));
}

TEST_F(OwnQueue, ASubBufferOverlapsItsParent) {
  cl_mem buffer = counting_buffer();
  const cl_buffer_region upper = {4096, 4096};
  buffers.push_back(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &upper, nullptr));
  const Tensor part = opencl::from_buffer(buffers.back(), device, int64, {512});
  part.assign(opencl::from_buffer(buffer, device, int64, {512}, {-1}, 1023));
  EXPECT_EQ(values(part[Slice{.step = 511}]), (Cells{1023, 512}));
}

TEST_F(OwnQueue, WhatCannotBeSharedIsRefused) {
  cl_mem buffer = counting_buffer();
  EXPECT_FAILS(opencl::from_buffer(buffer, device, int64, {1025}), ValueError,
               "the buffer has 8.0 KiB");
  EXPECT_FAILS(opencl::from_buffer(buffer, device, int64, {2}, {-1}), ValueError,
               "elements -1 to 0");
  EXPECT_FAILS(opencl::from_buffer(buffer, "opencl", int64, {1}), ValueError, "another context");
  EXPECT_FAILS(opencl::from_buffer(buffer, "cpu", int64, {1}), ValueError, "no OpenCL device");
  EXPECT_FAILS(opencl::from_buffer(counting_buffer(CL_MEM_WRITE_ONLY), device, int64, {1}),
               ValueError, "may not read");
  EXPECT_FAILS(opencl::from_buffer(counting_buffer(CL_MEM_READ_ONLY), device, int64, {1}).assign(1),
               ValueError, "read-only");
  cl_command_queue unordered =
      clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  if (unordered == nullptr) return;  // The device has no such queues.
  EXPECT_FAILS(opencl::device_of(unordered), ValueError, "out of order");
  clReleaseCommandQueue(unordered);
}

}  // namespace
}  // namespace plica::testing
