#include "runtime/blocks/pass_stream.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "runtime/chunks/chunked_file.h"
#include "runtime/interrupts.h"

namespace plica {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// Writing a file and reading it back costs about this many times its bytes.
constexpr double kDetourCost = 4;
// The system caches files in pieces of up to this size, and each should go to the disk only once.
constexpr Index kFlushedTogether = Index{2} << 20;

// The parts that meet the block, cut to it. Their starts count from its own.
std::vector<plan::Part> parts_within(const plan::Region& region, const Indices& start,
                                     const Shape& sizes) {
  std::vector<plan::Part> parts;
  for (const plan::Part& whole : region.parts) {
    Indices skipped = start;
    plan::Part part = whole;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const Index begin = std::max(start[i], whole.start[i]);
      part.box.sizes[i] =
          std::min(start[i] + sizes[i], whole.start[i] + whole.box.sizes[i]) - begin;
      part.start[i] = begin - start[i];
      skipped[i] = begin - whole.start[i];
    }
    if (std::ranges::any_of(part.box.sizes, [](Index size) { return size <= 0; })) continue;
    for (AffineMap& map : part.box.maps) map.offset = map.at(skipped);
    parts.push_back(std::move(part));
  }
  return parts;
}

void announce_blocks(const plan::Part& part, const Shape& block, std::span<const Buffer> slots) {
  for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
    if (const ChunkedFile* const file = ChunkedFile::of(slots[part.program.reads[i].slot].file))
      file->expect_blocks(part.box.sizes, part.box.maps[kFirstRead + i].strides, block);
  }
}

// The box of a reduction or a call.
std::optional<plan::Part> only_part(const plan::Pass& pass) {
  if (const auto* const reduction = std::get_if<plan::Reduction>(&pass.work))
    return plan::Part{reduction->box, {}, reduction->program};
  if (const auto* const call = std::get_if<plan::Call>(&pass.work))
    return plan::Part{call->box, {}, {call->reads(), {}}};
  return std::nullopt;
}

}  // namespace

PassStream::PassStream(Backend& host, const plan::Pass& pass, std::span<const Buffer> slots,
                       Workspace& workspace, bool lasts)
    : host_(host),
      pass_(pass),
      call_(std::get_if<plan::Call>(&pass.work)),
      slots_(slots),
      output_(slots[pass.output]),
      workspace_(workspace),
      lasts_(lasts) {
  if (const auto* const regions = std::get_if<plan::Regions>(&pass.work)) regions_ = *regions;
  if (std::optional<plan::Part> part = only_part(pass)) {
    part->start = Indices(part->box.sizes.size(), 0);
    own_.push_back({{part->box.sizes, {part->box.maps[kDestination]}}, {*part}});
    regions_ = own_;
  }
}

PassStream::~PassStream() {
  if (!has_ended_) workspace_.abandon();
}

Index PassStream::work_of(const plan::Pass& pass) {
  if (const auto* const reduction = std::get_if<plan::Reduction>(&pass.work))
    return reduction->box.volume();
  if (const auto* const call = std::get_if<plan::Call>(&pass.work))
    return call->primitive->work_in(call->box, call->box.sizes);
  return pass.size;
}

bool PassStream::can_hand_out(const plan::Pass& pass, std::span<const Buffer> slots,
                              Index capacity) {
  const auto* const regions = std::get_if<plan::Regions>(&pass.work);
  if (regions == nullptr) return std::holds_alternative<plan::Gather>(pass.work);
  Index end = 0;
  double excess = 0;
  for (const plan::Region& region : *regions) {
    const Staging written(region.box.sizes, region.box.maps[kDestination], pass.itemsize);
    if (written.runs() > 1 || written.has_gaps || written.first != end) return false;
    end += written.run;
    const auto cost = [&](bool in_order) {
      return choose_block(region, pass.itemsize, slots, {capacity, in_order}).cost;
    };
    excess += (cost(true) - cost(false)) * static_cast<double>(region.box.volume());
  }
  return excess <= kDetourCost * static_cast<double>(pass.bytes());
}

void PassStream::run(plan::Pass pass, std::span<const Buffer> slots) const {
  const auto count = static_cast<int>(slots.size());
  host_.compile({true, 1, count, count, {std::move(pass)}})->run_pass(0, slots);
}

bool PassStream::reads_by_itself(std::size_t read) const {
  return call_ != nullptr && call_->primitive->reads_anywhere(read);
}

BlockNeeds PassStream::needs() const {
  return {workspace_.capacity(), hands_out(), call_ != nullptr ? call_->primitive.get() : nullptr};
}

PassStream::Step PassStream::next() {
  if (done_ == work_of(pass_)) {
    if (!may_linger_) workspace_.finish_writing();
    has_ended_ = true;
    return {};
  }
  const auto* const gather = std::get_if<plan::Gather>(&pass_.work);
  bool stages_reads = false;
  for (std::size_t i = 0; i < pass_.inputs.size() && gather == nullptr; ++i)
    stages_reads |= slots_[pass_.inputs[i]].file != nullptr && !reads_by_itself(i);
  Step step{work_of(pass_), {}};
  if (output_.base != nullptr && !stages_reads) {
    run(pass_, slots_);
  } else {
    pause_before(static_cast<double>(kEnoughBytes));
    const Uninterrupted block;  // It has its own copy of the slots, which a pause may move.
    step = gather != nullptr ? next_of_gather(*gather) : next_of_regions();
  }
  done_ += step.work;
  return step;
}

PassStream::Step PassStream::next_of_regions() {
  const plan::Region& region = regions_.front();
  const Shape& whole = region.box.sizes;
  if (!has_block_) {
    counts_ = block_ = choose_block(region, pass_.itemsize, slots_, needs()).sizes;
    for (std::size_t i = 0; i < whole.size(); ++i) counts_[i] = ceil_div(whole[i], block_[i]);
    index_ = Indices(whole.size(), 0);
    for (const plan::Part& part : region.parts) announce_blocks(part, block_, slots_);
  }
  Indices start = index_;
  Shape sizes = block_;
  AffineMap destination = region.box.maps[kDestination];
  const auto* const reduction = std::get_if<plan::Reduction>(&pass_.work);
  bool accumulates = reduction != nullptr && reduction->accumulates;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    start[i] *= block_[i];
    sizes[i] = std::min(block_[i], whole[i] - start[i]);
    accumulates |= destination.strides[i] == 0 && start[i] > 0;
  }
  has_block_ = next_index(index_, counts_);
  if (!has_block_) regions_ = regions_.subspan(1);

  const Index work =
      call_ != nullptr ? call_->primitive->work_in(region.box, sizes) : product(sizes);
  const auto narrowed = call_ != nullptr ? call_->primitive->narrow(start, sizes) : nullptr;
  destination.offset = destination.at(start);
  const Staging written(sizes, destination, pass_.itemsize, needs().longest_with_gaps());
  std::vector<plan::Part> parts = parts_within(region, start, sizes);
  std::vector<Buffer> slots = {output_};
  const bool is_staged = output_.base == nullptr;
  const bool is_copy = own_.empty() && parts.size() == 1;
  if (is_staged) {
    slots[0] = written.bytes() <= workspace_.capacity() ? Buffer{workspace_.next_results()}
                                                        : host_.allocate(written.bytes());
    std::byte* const buffer = slots[0].host();
    if (const std::byte* const bytes = is_copy ? plain_copy(parts[0], written, buffer) : nullptr)
      return deliver(work, written, bytes);
    if (written.has_gaps || accumulates) {
      workspace_.finish_writing();
      written.read(output_, buffer);
    }
    for (plan::Part& part : parts)
      part.box.maps[kDestination] = {written.staged.at(part.start), written.staged.strides};
  } else if (is_copy && written.runs() == 1 &&
             slots_[parts[0].program.reads[0].slot].file != nullptr &&
             plain_copy(parts[0], written, output_.host() + written.first) != nullptr) {
    return {work, {}};
  }
  stage_reads(parts, slots);
  plan::Pass pass = pass_for(std::move(parts), Box{sizes, {destination}}.distinct(0), accumulates);
  if (narrowed) std::get<plan::Call>(pass.work).primitive = narrowed;
  run(std::move(pass), slots);
  if (!is_staged) return {work, {}};
  const Step step = deliver(work, written, slots[0].host());
  if (slots[0].owner) workspace_.finish_writing();
  return step;
}

plan::Pass PassStream::pass_for(std::vector<plan::Part> parts, Index size, bool accumulates) const {
  plan::Pass pass{0, size, pass_.itemsize, {}, {}};
  for (const plan::Read& read : parts[0].program.reads) pass.inputs.push_back(read.slot);
  if (call_ != nullptr) {
    plan::Call& call = pass.work.emplace<plan::Call>(*call_);
    call.box = parts[0].box;
    call.set_slots(pass.inputs);
    if (const std::optional<DType> summed = call.primitive->summed_type(); summed && accumulates) {
      const DType type = *summed;
      call.epilogue.reads.push_back({0, pass.itemsize});
      call.epilogue.steps.push_back({plan::Operation::add, type, type, {0, 1}, 2});
      call.box.maps.push_back(call.box.maps[kDestination]);
    }
    return pass;
  }
  for (plan::Part& part : parts) {
    part.box.order_by(kDestination);
    part.box.fuse();
    part.start = Indices(part.box.sizes.size(), 0);
    std::get<plan::Regions>(pass.work).push_back(
        {{part.box.sizes, {part.box.maps[kDestination]}}, {part}});
  }
  if (const auto* const reduction = std::get_if<plan::Reduction>(&pass_.work)) {
    parts[0].box.fuse_to_rows();
    plan::Reduction& block = pass.work.emplace<plan::Reduction>(*reduction);
    block.box = parts[0].box;
    block.program = parts[0].program;
    block.accumulates = accumulates;
  }
  return pass;
}

void PassStream::stage_reads(std::vector<plan::Part>& parts, std::vector<Buffer>& slots) const {
  Index used = 0;
  for (plan::Part& part : parts) {
    for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
      plan::Read& read = part.program.reads[i];
      const Buffer& from = slots_[std::exchange(read.slot, static_cast<int>(slots.size()))];
      slots.push_back(from);
      if (from.file == nullptr || reads_by_itself(i)) continue;
      AffineMap& map = part.box.maps[kFirstRead + i];
      const Staging staging = Staging::for_reading(from, part.box.sizes, map, read.itemsize,
                                                   needs().longest_with_gaps());
      slots.back() = used + staging.bytes() <= workspace_.capacity()
                         ? Buffer{workspace_.sources() + used}
                         : host_.allocate(staging.bytes());
      staging.read(from, slots.back().host());
      map = staging.staged;
      used += round_up(staging.bytes(), kCacheLine);
    }
  }
}

// The block's bytes if they lie in the source as they must be written, and else null.
const std::byte* PassStream::plain_copy(const plan::Part& part, const Staging& written,
                                        std::byte* buffer) const {
  if (!part.program.steps.empty() || written.has_gaps) return nullptr;
  const Staging read(part.box.sizes, part.box.maps[kFirstRead], pass_.itemsize);
  if (read.staged != written.staged || read.bytes() != written.bytes()) return nullptr;
  const Buffer& from = slots_[part.program.reads[0].slot];
  if (from.file == nullptr) return read.runs() == 1 ? from.host() + read.first : nullptr;
  read.read(from, buffer);
  return buffer;
}

// An output that is not memory is row-major.
PassStream::Step PassStream::next_of_gather(const plan::Gather& gather) {
  const Index count =
      std::min(pass_.size - done_, std::min(workspace_.capacity(), kEnoughBytes) / pass_.itemsize);
  std::vector<Buffer> slots(slots_.begin(), slots_.end());
  slots[pass_.output] = {workspace_.next_results()};
  run({pass_.output, count, pass_.itemsize, pass_.inputs,
       plan::Gather{{{count}, {{0, {1}}, {done_, {1}}}},
                    gather.destination,
                    gather.value,
                    gather.expression}},
      slots);
  const Staging written({count}, {done_ * pass_.itemsize, {pass_.itemsize}}, pass_.itemsize);
  return deliver(count, written, slots[pass_.output].host());
}

PassStream::Step PassStream::deliver(Index work, const Staging& written, const std::byte* bytes) {
  if (lasts_ && workspace_.inspect)
    workspace_.inspect({bytes, static_cast<std::size_t>(written.bytes())});
  if (hands_out()) return {work, {bytes, static_cast<std::size_t>(written.run)}};
  // Blocks come in the order of the output, so what lies before this one is complete.
  const bool is_in_order =
      written.first == flushed_ && written.runs() == 1 && !written.has_gaps && own_.empty();
  const Index end = done_ + work == work_of(pass_)
                        ? pass_.bytes()
                        : written.first + (is_in_order ? written.run : 0);
  const Range complete{flushed_, std::max(flushed_, lasts_ ? end : 0)};
  flushed_ = complete.end;
  if (lasts_ && is_in_order && output_.offset + end >= kEnoughBytes)
    workspace_.flush_behind(*output_.file);
  may_linger_ = lasts_ && workspace_.holds(bytes);
  workspace_.write_behind(written.bytes(), [written, bytes, complete, to = output_] {
    written.write(bytes, to);
    to.file->start_flushing({(to.offset + complete.begin) & -kFlushedTogether,
                             (to.offset + complete.end) & -kFlushedTogether});
  });
  return {work, {}};
}

}  // namespace plica
