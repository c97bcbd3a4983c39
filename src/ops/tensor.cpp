// The handle itself, and the questions that it answers.
#include <plica/builders.h>
#include <plica/tensor.h>

#include <cstdlib>
#include <utility>

#include "graph/lock.h"
#include "layout/reach.h"
#include "schedule/evaluate.h"

namespace plica {
namespace {

bool is_major(const Tensor& tensor, Order order) {
  const std::optional<Strides> strides = tensor.strides();
  if (!strides) return false;
  Index inner = 0;
  for (int i = 0; i < tensor.ndim(); ++i) {
    const int axis = order == Order::C ? tensor.ndim() - 1 - i : i;
    if (tensor.dim(axis) == 1) continue;
    if (std::abs((*strides)[axis]) < inner) return tensor.size() == 0;
    inner = std::abs((*strides)[axis]);
  }
  return true;
}

bool is_gapless(const Tensor& tensor, Order order) {
  return tensor.strides() && tensor.layout().top().is_contiguous(order);
}

}  // namespace

Tensor::Tensor() : Tensor(empty({0})) {}

Tensor::Tensor(std::shared_ptr<detail::Handle> handle, Layout&& layout, DType dtype,
               std::shared_ptr<const detail::Parts> parts, bool one_to_one)
    : handle_(std::move(handle)),
      layout_(std::move(layout)),
      dtype_(dtype),
      one_to_one_(one_to_one),
      parts_(std::move(parts)) {}

Device Tensor::device() const { return handle_ ? handle_->backend.device() : Device(); }

bool Tensor::is_pending() const {
  const std::shared_ptr<Source> source =
      handle_ && !handle_->released ? handle_->source.lock() : nullptr;
  if (!source || source->is_memory) return false;
  const GraphLock lock(*source->graph);
  return source->pending || source->is_file;
}

std::optional<Strides> Tensor::strides() const {
  if (parts_ || layout_.depth() > 1 || is_pending()) return std::nullopt;
  return layout_.top().strides();
}

bool Tensor::is_writable() const {
  if (!handle_ || handle_->released || handle_->read_only) return false;
  return one_to_one_ || size() == 0 ||
         (is_one_to_one(layout_) && (!parts_ || is_one_to_one(parts_->layout)));
}

bool Tensor::is_row_major() const { return is_major(*this, Order::C); }
bool Tensor::is_col_major() const { return is_major(*this, Order::F); }
bool Tensor::is_row_major_contiguous() const { return is_gapless(*this, Order::C); }
bool Tensor::is_col_major_contiguous() const { return is_gapless(*this, Order::F); }

void Tensor::release() const {
  if (handle_) handle_->release();
}

void Tensor::write_shape(std::span<Index> sizes) const {
  if (std::ssize(sizes) != ndim())
    fail("shape: {} does not have {} axes; ask for {}", to_string(shape()), sizes.size(), ndim());
  std::ranges::copy(shape(), sizes.begin());
}

}  // namespace plica
