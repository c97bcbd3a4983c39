// What plica is measured against on an OpenCL device.
#pragma once

#include <plica/plica.h>

#include <string>
#include <vector>

struct _cl_kernel;  // NOLINT(readability-identifier-naming): the name is OpenCL's.

namespace plica::bench {

// The device's own copy between two contiguous tensors.
void copy_buffer(const Tensor& from, const Tensor& to);

// The code that takes an element's number through a chain, as a careful person would write it: a
// run of views is merged, and a roll is a sum and a remainder.
class NaiveIndex {
 public:
  explicit NaiveIndex(const Shape& shape) : layout_(shape) {}

  NaiveIndex permute(const Axes& axes) const { return with(layout_.permute(axes)); }
  NaiveIndex flip(const Axes& axes) const { return with(layout_.flip(axes)); }
  NaiveIndex reshape(const Shape& shape) const { return with(layout_.reshape(shape)); }
  NaiveIndex expand(const Shape& shape) const { return with(layout_.expand(shape)); }
  NaiveIndex pad(const Paddings& pairs) const { return with(layout_.pad(pairs)); }
  NaiveIndex window(Index axis, Index size, Index step) const {
    return with(layout_.window(axis, size, step));
  }
  NaiveIndex slice(const Ranges& bounds, const Strides& steps) const {
    return with(layout_.shrink(bounds).step(steps));
  }
  NaiveIndex roll(const Indices& shifts, const Axes& axes) const;

  // Turns `at` into the position in the source, and clears `valid` for padding. `numbers` gets the
  // sizes and strides that it calls n0, n1, ...
  std::string code(std::vector<int>& numbers) const;

 private:
  // A view, read with each index moved on by its shift.
  struct Stage {
    View view;
    Indices shifts;
  };

  NaiveIndex with(Layout layout) const;

  std::vector<Stage> below_;
  Layout layout_;
};

// One work-item for each element, with 32-bit indices. Like plica's kernels, it gets sizes and
// strides as arguments.
class NaiveKernel {
 public:
  NaiveKernel(const NaiveIndex& index, const Tensor& source, const Tensor& result);
  NaiveKernel(const NaiveKernel&) = delete;
  NaiveKernel& operator=(const NaiveKernel&) = delete;
  ~NaiveKernel();

  void run() const;

 private:
  Tensor result_;
  _cl_kernel* kernel_;
};

}  // namespace plica::bench
