#include "io/stream/value_stream.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "base/cache_line.h"
#include "base/checked.h"
#include "tensor/access.h"

namespace plica::io {
namespace {

// Each of many thin boxes would go through the whole file, so they give way to two passes sooner.
constexpr Index kMostCuts = 64;
// Whoever takes the bytes may be slow, and progress is reported only between pieces.
constexpr std::size_t kLongestPiece = std::size_t{1} << 20;

// Scans and picks are not cut into blocks.
bool runs_whole(const plan::Pass& pass) {
  return std::holds_alternative<plan::Scanned>(pass.work) ||
         std::holds_alternative<plan::Picked>(pass.work);
}

}  // namespace

ValueStream::ValueStream(const Tensor& tensor, Workspace& workspace, Backing to)
    : tensor_(tensor),
      workspace_(workspace),
      to_(to),
      bytes_(checked_mul("its size", tensor.size(), itemsize(tensor.dtype()))) {
  const Operand value = Internals::operand("save", tensor);
  if (bytes_ == 0) return;
  if (tensor.device() != Device()) {
    if (!tensor.is_row_major_contiguous()) tensor_ = tensor.copy();
    return;
  }
  Lowered& work =
      evaluation_.emplace(unplaced(cpu::backend(), Layout(tensor.shape()), tensor.dtype()), value)
          .work;
  plan::Limits limits = cpu::backend().limits();
  limits.cuts = kMostCuts;
  limits.band = 0;
  plan_ = plan::make_plan(std::move(work.expression), limits);
  for (const Buffer& slot : work.slots) places_.push_back({slot, backing_of(slot)});
  places_.resize(plan_.all_slots + 1);
  temporaries_.resize(places_.size());
  const plan::Pass& last = plan_.passes.back();
  const auto reads_scratch = [&](int slot) { return slot >= plan_.slots; };
  // Where scratch will lie is not known yet, so it might be read in short runs.
  const bool is_direct = to.file != nullptr
                             ? !runs_whole(last)
                             : std::ranges::none_of(last.inputs, reads_scratch) &&
                                   PassStream::can_hand_out(last, places_, workspace.room());
  if (!is_direct) end_with_copy();
  places_[plan_.passes.back().output].backing = to;
  for (const plan::Pass& pass : plan_.passes)
    work_ += static_cast<double>(PassStream::work_of(pass));
}

// The plan's own output then is scratch.
void ValueStream::end_with_copy() {
  const int from = plan_.passes.back().output;
  const Track bytes{0, {1}};
  const plan::Part part{{{bytes_}, {bytes, bytes}}, {0}, {{{from, 1}}, {}}};
  plan_.passes.push_back(
      {plan_.all_slots, bytes_, 1, {from}, plan::Regions{{{{bytes_}, {bytes}}, {part}}}});
}

void ValueStream::place_scratch(const plan::Pass& pass) {
  Place& place = places_[pass.output];
  if (pass.output == plan_.passes.back().output || place.memory.base != nullptr) return;
  if (pass.bytes() <= workspace_.room() - scratch_used_) {
    place.memory = {workspace_.scratch() + scratch_used_, 0, nullptr};
    scratch_used_ += round_up(pass.bytes(), kCacheLine);
  } else if (runs_whole(pass)) {
    place.memory = cpu::backend().allocate(pass.bytes());
  } else {
    const std::shared_ptr<File>& file = temporaries_[pass.output] =
        File::temporary(workspace_.folder());
    file->reserve(pass.bytes());
    place = {MappedFile(file).memory(), {file.get(), 0}};
  }
}

void ValueStream::report(double work) {
  work_done_ += work;
  const auto share =
      static_cast<Index>(std::min(work_done_ / work_, 0.999) * static_cast<double>(bytes_));
  workspace_.advance(share - std::exchange(reported_, share));
}

std::span<const std::byte> ValueStream::next() {
  if (tensor_.device() != Device()) return next_from_device();
  while (left_.empty() && pass_ < plan_.passes.size()) {
    const plan::Pass& pass = plan_.passes[pass_];
    if (!stream_) {
      place_scratch(pass);
      stream_.emplace(pass, places_, workspace_, pass.output == plan_.passes.back().output);
    }
    const auto [work, handed] = stream_->next();
    left_ = handed;
    if (handed.empty()) report(static_cast<double>(work));
    if (work > 0) continue;
    stream_.reset();
    ++pass_;
    for (const int input : pass.inputs) {
      const auto reads_it = [&](const plan::Pass& later) {
        return std::ranges::count(later.inputs, input) > 0;
      };
      if (std::ranges::any_of(std::span(plan_.passes).subspan(pass_), reads_it)) continue;
      places_[input] = {};
      temporaries_[input] = nullptr;
    }
  }
  if (left_.empty()) {
    workspace_.advance(bytes_ - std::exchange(reported_, bytes_));
    return {};
  }
  const std::span piece = left_.first(std::min(left_.size(), kLongestPiece));
  left_ = left_.subspan(piece.size());
  report(static_cast<double>(piece.size()) / plan_.passes.back().itemsize);
  return piece;
}

std::span<const std::byte> ValueStream::next_from_device() {
  workspace_.finish_writing();
  while (reported_ < bytes_) {
    const Index count = std::min({bytes_ - reported_, workspace_.room(), kEnoughBytes});
    std::byte* const buffer = workspace_.next_results();
    Backend::of(tensor_.device())
        .download(share_buffer(tensor_, false).first.shifted(reported_), buffer, count);
    if (to_.file != nullptr) to_.file->write(to_.offset + reported_, count, buffer);
    reported_ += count;
    workspace_.advance(count);
    if (to_.file == nullptr) return {buffer, static_cast<std::size_t>(count)};
  }
  return {};
}

}  // namespace plica::io
