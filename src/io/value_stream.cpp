#include "io/value_stream.h"

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "ops/access.h"

namespace plica::io {

ValueStream::ValueStream(const Tensor& tensor, Workspace& workspace, Buffer to)
    : workspace_(workspace), to_(std::move(to)) {
  const Operand value = Internals::operand("save", tensor);
  if (checked_mul("its size", tensor.size(), itemsize(tensor.dtype())) == 0) return;
  if (tensor.device() != Device()) {
    // As pending work, it keeps its values if a progress callback writes to the tensor.
    dense_ = tensor.is_row_major_contiguous() ? tensor.astype(tensor.dtype()) : tensor.copy();
    return;
  }
  Backend& host = value.source->backend;
  const Operand destination = unplaced(host, Layout(tensor.shape()), tensor.dtype());
  evaluation_.emplace(Results{&destination, &value}, Evaluation::Purpose::kStream);
  evaluation_->slots()[0] = to_;
  stream_.emplace(host, std::move(evaluation_->expression()), evaluation_->slots(), workspace);
  evaluation_->before_moving = [this] { stream_->let_go_of_slots(); };
}

std::span<const std::byte> ValueStream::next() {
  if (dense_) return next_from_device(*dense_);
  return stream_ ? stream_->next() : std::span<const std::byte>();
}

std::span<const std::byte> ValueStream::next_from_device(const Tensor& dense) {
  workspace_.finish_writing();
  const Tensor elements = dense.reshape({-1});
  const Index size = itemsize(elements.dtype());
  while (done_ < elements.size()) {
    const Index count =
        std::min(elements.size() - done_, std::min(workspace_.capacity(), kEnoughBytes) / size);
    std::byte* const buffer = workspace_.next_results();
    Backend::of(elements.device())
        .download(share_buffer(elements.shrink({{done_, done_ + count}}), false).first, buffer,
                  count * size);
    if (workspace_.inspect) workspace_.inspect({buffer, static_cast<std::size_t>(count * size)});
    if (to_.file != nullptr) to_.file->write(to_.offset + done_ * size, count * size, buffer);
    done_ += count;
    workspace_.advance(count * size);
    if (to_.file == nullptr) return {buffer, static_cast<std::size_t>(count * size)};
  }
  return {};
}

}  // namespace plica::io
