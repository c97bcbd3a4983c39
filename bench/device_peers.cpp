#include "device_peers.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "backend/gpu/opencl/api.h"
#include "base/checked.h"
#include "layout/runs.h"

namespace plica::bench {

using gpu::opencl::check;

void copy_buffer(const Tensor& from, const Tensor& to) {
  const opencl::SharedBuffer source = opencl::share(from);
  const opencl::SharedBuffer target = opencl::share(to, true);
  const Index size = itemsize(from.dtype());
  check(clEnqueueCopyBuffer(opencl::queue_of(from.device()), source.buffer, target.buffer,
                            source.offset * size, target.offset * size, from.size() * size, 0,
                            nullptr, nullptr),
        "clEnqueueCopyBuffer");
}

NaiveIndex NaiveIndex::with(Layout layout) const {
  NaiveIndex next = *this;
  next.layout_ = std::move(layout);
  return next;
}

NaiveIndex NaiveIndex::roll(const Indices& shifts, const Axes& axes) const {
  NaiveIndex next = with(Layout(layout_.shape()));
  for (const View& view : layout_.views()) next.below_.push_back({view, Indices(view.ndim(), 0)});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    next.below_.back().shifts[axes[i]] = floor_mod(-shifts[i], layout_.shape()[axes[i]]);
  }
  return next;
}

std::string NaiveIndex::code(std::vector<int>& numbers) const {
  const auto number = [&](Index value) {
    numbers.push_back(static_cast<int>(value));
    return fmt::format("n{}", numbers.size() - 1);
  };
  std::vector<Stage> stages = below_;
  for (const View& view : layout_.views()) stages.push_back({view, {}});
  std::string code;
  std::ranges::reverse(stages);
  for (const Stage& stage : stages) {
    const View& view = stage.view;
    if (stage.shifts.empty() && view.is_contiguous() && view.offset() == 0) continue;
    // Axes are fused, unless they are rolled.
    Runs runs(view);
    if (!stage.shifts.empty()) {
      runs.axes = {};
      for (int i = view.ndim(); i-- > 0;) runs.axes.push_back(view.axes()[i]);
    }
    code += fmt::format("rest = at; at = {};\n", number(runs.first));
    for (std::size_t i = 0; i < runs.axes.size(); ++i) {
      const View::Axis& axis = runs.axes[i];
      const std::string size = number(axis.size);
      code += i + 1 < runs.axes.size() ? fmt::format("i = rest % {0}; rest /= {0};\n", size)
                                       : "i = rest;\n";
      if (const Index shift = stage.shifts.empty() ? 0 : stage.shifts[view.ndim() - 1 - i]) {
        code += fmt::format("i += {1}; if (i >= {0}) i -= {0};\n", size, number(shift));
      }
      if (axis.is_masked()) {
        code += fmt::format("i -= {}; ", number(axis.valid.begin));
        code += fmt::format("valid &= i < {};\n", number(axis.valid.size()));
      }
      code += fmt::format("at += i * {};\n", number(axis.stride));
    }
  }
  return code;
}

NaiveKernel::NaiveKernel(const NaiveIndex& index, const Tensor& source, const Tensor& result)
    : result_(result) {
  if (std::max(source.size(), result.size()) > std::numeric_limits<int>::max()) {
    throw std::runtime_error("the naive kernel has 32-bit indices; use a smaller chain");
  }
  std::vector<int> numbers = {static_cast<int>(result.size())};
  const std::string code = index.code(numbers);
  std::string parameters;
  for (std::size_t i = 0; i < numbers.size(); ++i) parameters += fmt::format(", uint n{}", i);
  const int size = itemsize(source.dtype());
  const char* const type = size == 1   ? "uchar"
                           : size == 2 ? "ushort"
                           : size == 4 ? "uint"
                           : size == 8 ? "ulong"
                                       : "uint4";
  const std::string text = fmt::format(
      "__kernel void naive(__global const {0}* from, __global {0}* to{1}) {{\n"
      "const uint element = get_global_id(0);\nif (element >= n0) return;\n"
      "uint at = element, valid = 1, rest, i;\n{2}to[element] = valid ? from[at] : ({0})0;\n}}\n",
      type, parameters, code);

  const char* pointer = text.c_str();
  cl_int status = CL_SUCCESS;
  cl_program program =
      clCreateProgramWithSource(opencl::context_of(source.device()), 1, &pointer, nullptr, &status);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), "clBuildProgram");
  kernel_ = clCreateKernel(program, "naive", &status);
  clReleaseProgram(program);
  check(status, "clCreateKernel");
  cl_uint next = 0;
  const auto pass = [&](const auto& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
    check(clSetKernelArg(kernel_, next++, sizeof(value), &value), "clSetKernelArg");
  };
  pass(opencl::share(source).buffer);
  pass(opencl::share(result, true).buffer);
  for (const int value : numbers) pass(value);
}

NaiveKernel::~NaiveKernel() { clReleaseKernel(kernel_); }

void NaiveKernel::run() const {
  const std::size_t items = round_up(result_.size(), 256);
  check(clEnqueueNDRangeKernel(opencl::queue_of(result_.device()), kernel_, 1, nullptr, &items,
                               nullptr, 0, nullptr, nullptr),
        "clEnqueueNDRangeKernel");
}

}  // namespace plica::bench
