#include "io/stream/pass_stream.h"

#include <algorithm>
#include <utility>

#include "backend/cpu/cpu_backend.h"
#include "base/cache_line.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::io {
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
    for (Track& track : part.box.tracks) track.offset = track.at(skipped);
    parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace

PassStream::PassStream(const plan::Pass& pass, std::span<const Place> places, Workspace& workspace,
                       bool lasts)
    : pass_(pass),
      places_(places),
      output_(places[pass.output]),
      workspace_(workspace),
      lasts_(lasts) {
  if (const auto* const regions = std::get_if<plan::Regions>(&pass.work)) regions_ = *regions;
  if (const auto* const fold = std::get_if<plan::Fold>(&pass.work)) {
    const Box& box = fold->box;
    of_fold_.push_back({{box.sizes, {box.tracks[kDestination]}},
                        {{box, Indices(box.sizes.size(), 0), fold->program}}});
    regions_ = of_fold_;
  }
}

PassStream::~PassStream() {
  if (!has_ended_) workspace_.abandon();
}

Index PassStream::work_of(const plan::Pass& pass) {
  const auto* const fold = std::get_if<plan::Fold>(&pass.work);
  return fold != nullptr ? fold->box.volume() : pass.size;
}

bool PassStream::can_hand_out(const plan::Pass& pass, std::span<const Place> places, Index room) {
  const auto* const regions = std::get_if<plan::Regions>(&pass.work);
  if (regions == nullptr) return std::holds_alternative<plan::Gather>(pass.work);
  Index end = 0;
  double excess = 0;
  for (const plan::Region& region : *regions) {
    const Staging written(region.box.sizes, region.box.tracks[kDestination], pass.itemsize);
    if (written.runs() > 1 || written.has_gaps || written.first != end) return false;
    end += written.run;
    const auto cost = [&](bool in_order) {
      return choose_block(region, pass.itemsize, places, room, in_order).cost;
    };
    excess += (cost(true) - cost(false)) * static_cast<double>(region.box.volume());
  }
  return excess <= kDetourCost * static_cast<double>(pass.bytes());
}

std::vector<Buffer> PassStream::memory_slots() const {
  std::vector<Buffer> slots;
  slots.reserve(places_.size());
  for (const Place& place : places_) slots.push_back(place.memory);
  return slots;
}

void PassStream::run(plan::Pass pass, std::span<const Buffer> slots) const {
  const auto count = static_cast<int>(slots.size());
  cpu::backend().compile({count, count, {std::move(pass)}})->run_pass(0, slots);
}

PassStream::Step PassStream::next() {
  if (done_ == work_of(pass_)) {
    if (!may_linger_) workspace_.finish_writing();
    has_ended_ = true;
    return {};
  }
  const auto has_file = [&](int slot) { return places_[slot].backing.file != nullptr; };
  const bool is_in_memory =
      !hands_out() && !has_file(pass_.output) && std::ranges::none_of(pass_.inputs, has_file);
  const auto* const gather = std::get_if<plan::Gather>(&pass_.work);
  Step step{work_of(pass_), {}};
  if (is_in_memory || (gather == nullptr && regions_.empty())) {
    run(pass_, memory_slots());
    for (const int input : pass_.inputs) drop_pages(places_[input].memory);
  } else {
    step = gather != nullptr ? next_of_gather(*gather) : next_of_regions();
  }
  done_ += step.work;
  return step;
}

PassStream::Step PassStream::next_of_regions() {
  const plan::Region& region = regions_.front();
  const Shape& whole = region.box.sizes;
  if (!has_block_) {
    counts_ = block_ =
        choose_block(region, pass_.itemsize, places_, workspace_.room(), hands_out()).sizes;
    for (std::size_t i = 0; i < whole.size(); ++i) counts_[i] = ceil_div(whole[i], block_[i]);
    index_ = Indices(whole.size(), 0);
  }
  Indices start = index_;
  Shape sizes = block_;
  Track destination = region.box.tracks[kDestination];
  const auto* const fold = std::get_if<plan::Fold>(&pass_.work);
  bool accumulates = fold != nullptr && fold->accumulates;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    start[i] *= block_[i];
    sizes[i] = std::min(block_[i], whole[i] - start[i]);
    accumulates |= destination.strides[i] == 0 && start[i] > 0;
  }
  has_block_ = next_index(index_, counts_);
  if (!has_block_) regions_ = regions_.subspan(1);

  destination.offset = destination.at(start);
  const Staging written(sizes, destination, pass_.itemsize);
  std::vector<plan::Part> parts = parts_within(region, start, sizes);
  std::vector<Buffer> slots = {output_.memory};
  const bool is_staged = hands_out() || output_.backing.file != nullptr;
  if (is_staged) {
    std::byte* const buffer = workspace_.next_results();
    if (fold == nullptr && parts.size() == 1) {
      if (const std::byte* const bytes = plain_copy(parts[0], written, buffer))
        return deliver(product(sizes), written, bytes);
    }
    if (written.has_gaps || accumulates) {
      workspace_.finish_writing();
      written.read(output_.backing, buffer);
    }
    slots[0] = {buffer, 0, nullptr};
    for (plan::Part& part : parts)
      part.box.tracks[kDestination] = {written.staged.at(part.start), written.staged.strides};
  }
  stage_reads(parts, slots);

  plan::Pass pass{0, Box{sizes, {destination}}.distinct(0), pass_.itemsize, {}, {}};
  for (plan::Part& part : parts) {
    part.box.order_by(kDestination);
    part.box.fuse();
    part.start = Indices(part.box.sizes.size(), 0);
    std::get<plan::Regions>(pass.work).push_back(
        {{part.box.sizes, {part.box.tracks[kDestination]}}, {part}});
  }
  if (fold != nullptr) {
    parts[0].box.fuse_to_rows();
    pass.work =
        plan::Fold{fold->operation, fold->type, parts[0].box, parts[0].program, accumulates};
  }
  run(std::move(pass), slots);
  return is_staged ? deliver(product(sizes), written, slots[0].host()) : Step{product(sizes), {}};
}

void PassStream::stage_reads(std::vector<plan::Part>& parts, std::vector<Buffer>& slots) const {
  std::byte* free = workspace_.sources();
  for (plan::Part& part : parts) {
    for (std::size_t i = 0; i < part.program.reads.size(); ++i) {
      plan::Read& read = part.program.reads[i];
      const Place& place = places_[std::exchange(read.slot, static_cast<int>(slots.size()))];
      slots.push_back(place.memory);
      if (place.backing.file == nullptr) continue;
      Track& track = part.box.tracks[kFirstRead + i];
      const Staging staging(part.box.sizes, track, read.itemsize);
      staging.read(place.backing, free);
      slots.back() = {free, 0, nullptr};
      track = staging.staged;
      free += round_up(staging.bytes(), kCacheLine);
    }
  }
}

// The block's bytes if they lie in the source as they must be written, and else null.
const std::byte* PassStream::plain_copy(const plan::Part& part, const Staging& written,
                                        std::byte* buffer) const {
  if (!part.program.steps.empty() || written.has_gaps) return nullptr;
  const Staging read(part.box.sizes, part.box.tracks[kFirstRead], pass_.itemsize);
  if (read.staged != written.staged || read.bytes() != written.bytes()) return nullptr;
  const Place& place = places_[part.program.reads[0].slot];
  if (place.backing.file == nullptr)
    return read.runs() == 1 ? place.memory.host() + read.first : nullptr;
  read.read(place.backing, buffer);
  return buffer;
}

// A gather reads files through their mappings. Its steps are as long as add few pages, which then
// go.
PassStream::Step PassStream::next_of_gather(const plan::Gather& gather) {
  const Index room = workspace_.room();
  const Index count =
      std::min({gather_step_, pass_.size - done_, std::min(room, kEnoughBytes) / pass_.itemsize});
  const bool is_staged = hands_out() || output_.backing.file != nullptr;
  std::vector<Buffer> slots = memory_slots();
  slots[pass_.output] = is_staged ? Buffer{workspace_.next_results(), 0, nullptr}
                                  : output_.memory.shifted(done_ * pass_.itemsize);
  const Index before = resident_file_bytes();
  run({pass_.output, count, pass_.itemsize, pass_.inputs,
       plan::Gather{{{count}, {{0, {1}}, {done_, {1}}}},
                    gather.destination,
                    gather.value,
                    gather.expression}},
      slots);
  const Index added = resident_file_bytes() - before;
  gather_step_ = added > room / 4    ? std::max<Index>(count / 2, 1)
                 : added < room / 16 ? 2 * count
                                     : count;
  resident_ += added;
  if (resident_ > room / 2) {
    for (const int input : pass_.inputs) drop_pages(places_[input].memory);
    resident_ = 0;
  }
  const Staging written({count}, {done_ * pass_.itemsize, {pass_.itemsize}}, pass_.itemsize);
  return is_staged ? deliver(count, written, slots[pass_.output].host()) : Step{count, {}};
}

PassStream::Step PassStream::deliver(Index work, const Staging& written, const std::byte* bytes) {
  if (hands_out()) return {work, {bytes, static_cast<std::size_t>(written.run)}};
  // Blocks come in the order of the output, so what lies before this one is complete.
  const bool is_in_order =
      written.first == flushed_ && written.runs() == 1 && !written.has_gaps && of_fold_.empty();
  const Index end = done_ + work == work_of(pass_)
                        ? pass_.bytes()
                        : written.first + (is_in_order ? written.run : 0);
  const Range complete{flushed_, std::max(flushed_, lasts_ ? end : 0)};
  flushed_ = complete.end;
  if (lasts_ && is_in_order && output_.backing.offset + end >= kEnoughBytes)
    workspace_.flush_behind(*output_.backing.file);
  may_linger_ = lasts_ && workspace_.holds(bytes);
  workspace_.write_behind(written.bytes(), [written, bytes, complete, to = output_.backing] {
    written.write(bytes, to);
    to.file->start_flushing({(to.offset + complete.begin) & -kFlushedTogether,
                             (to.offset + complete.end) & -kFlushedTogether});
  });
  return {work, {}};
}

}  // namespace plica::io
