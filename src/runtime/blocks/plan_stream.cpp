#include "runtime/blocks/plan_stream.h"

#include <algorithm>
#include <utility>

#include "base/cache_line.h"
#include "base/checked.h"
#include "runtime/chunks/chunked_file.h"

namespace plica {
namespace {

// Each of many thin boxes would go through the whole file, so they give way to two passes sooner.
constexpr Index kMostCuts = 64;
// Whoever takes the bytes may be slow, and progress is reported only between pieces.
constexpr std::size_t kLongestPiece = std::size_t{1} << 20;

// The chunked files among the slots get one cache, which goes when they do.
void share_chunk_cache(std::vector<Buffer>& slots, const Workspace& workspace) {
  std::shared_ptr<ChunkCache> cache;
  for (Buffer& slot : slots) {
    const ChunkedFile* const plain = ChunkedFile::of(slot.file);
    if (plain == nullptr) continue;
    if (!cache) cache = std::make_shared<ChunkCache>(workspace.capacity() / 2, workspace.folder());
    const auto cached = std::make_shared<ChunkedFile>(plain->array(), cache);
    slot = {nullptr, slot.offset, cached, cached.get()};
  }
}

}  // namespace

PlanStream::PlanStream(Backend& host, plan::Expression expression, std::vector<Buffer>& slots,
                       Workspace& workspace)
    : host_(host), slots_(slots), workspace_(workspace) {
  share_chunk_cache(slots_, workspace);
  plan::Limits limits = host.limits();
  limits.cuts = kMostCuts;
  limits.band = 0;
  limits.has_wavefronts = false;
  limits.has_blocks = true;
  std::vector<bool> is_kept;
  is_kept.reserve(expression.roots.size());
  for (const plan::Root& root : expression.roots) is_kept.push_back(root.is_kept);
  plan_ = plan::make_plan(std::move(expression), limits);
  slots_.resize(plan_.all_slots + 1);
  const plan::Pass& last = plan_.passes.back();
  for (const plan::Pass& pass : plan_.passes) {
    if (pass.output < plan_.results && is_kept[pass.output] && !slots_[pass.output].is_placed())
      slots_[pass.output] = host.allocate(pass.bytes());
  }
  bytes_ = last.bytes();
  const auto is_scratch = [&](int slot) { return slot >= plan_.slots; };
  // Where scratch will lie is not known yet, so it might be read in short runs.
  if (!slots_[last.output].is_placed() &&
      (std::ranges::any_of(last.inputs, is_scratch) ||
       !PassStream::can_hand_out(last, slots_, workspace.capacity()))) {
    end_with_copy();
  }
  for (const plan::Pass& pass : plan_.passes)
    work_ += static_cast<double>(PassStream::work_of(pass));
}

// The plan's own output then is scratch.
void PlanStream::end_with_copy() {
  const int from = plan_.passes.back().output;
  const AffineMap bytes{0, {1}};
  const plan::Part part{{{bytes_}, {bytes, bytes}}, {0}, {{{from, 1}}, {}}};
  plan_.passes.push_back(
      {plan_.all_slots, bytes_, 1, {from}, plan::Regions{{{{bytes_}, {bytes}}, {part}}}});
}

void PlanStream::place_scratch(const plan::Pass& pass) {
  Buffer& output = slots_[pass.output];
  if (pass.output == plan_.passes.back().output || output.is_placed()) return;
  if (pass.bytes() <= workspace_.capacity() - scratch_used_) {
    output = {workspace_.scratch() + scratch_used_};
    scratch_used_ += round_up(pass.bytes(), kCacheLine);
  } else {
    const std::shared_ptr<File> file = File::temporary(workspace_.folder());
    file->reserve(pass.bytes());
    output = {nullptr, 0, file, file.get()};
  }
}

void PlanStream::report(double work) {
  work_done_ += work;
  const auto share =
      static_cast<Index>(std::min(work_done_ / work_, 0.999) * static_cast<double>(bytes_));
  workspace_.advance(share - std::exchange(reported_, share));
}

void PlanStream::let_go_of_slots() {
  workspace_.finish_writing();
  if (left_.empty() || workspace_.holds(left_.data())) return;
  kept_ = std::vector(left_.begin(), left_.end());
  left_ = kept_;
}

std::span<const std::byte> PlanStream::next() {
  while (left_.empty() && pass_ < plan_.passes.size()) {
    const plan::Pass& pass = plan_.passes[pass_];
    if (!stream_) {
      place_scratch(pass);
      stream_.emplace(host_, pass, slots_, workspace_, pass.output == plan_.passes.back().output);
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
      if (input >= plan_.slots &&
          std::ranges::none_of(std::span(plan_.passes).subspan(pass_), reads_it))
        slots_[input] = {};
    }
  }
  if (left_.empty()) {
    workspace_.advance(bytes_ - std::exchange(reported_, bytes_));
    return {};
  }
  const std::size_t count = std::min(left_.size(), kLongestPiece);
  report(static_cast<double>(count) / plan_.passes.back().itemsize);
  return std::exchange(left_, left_.subspan(count)).first(count);
}

}  // namespace plica
