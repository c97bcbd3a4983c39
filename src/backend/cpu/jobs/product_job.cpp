// A unit is a block of the batch and of M, and a span of blocks of N. It goes through all of K, so
// its sums are one thread's, and leave through the epilogue once.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/jobs/primitives.h"
#include "backend/cpu/product/block.h"
#include "backend/cpu/tuning.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

// A multiply-add takes as long as copying this share of an element.
constexpr double kTermCost = 0.19;

class ProductJob final : public Job {
  using Group = ProductPrimitive::Group;
  using enum ProductPrimitive::Group;
  using Sources = SmallVector<const std::byte*, 8>;

  // A block, by its place along each group.
  struct Place {
    Index offset(std::size_t map) const {
      return at[0].offsets[map] + at[1].offsets[map] + at[2].offsets[map] + at[3].offsets[map];
    }

    std::array<Chunks::Cursor, 4> at;
    Index term = 0;    // The number of the block along K.
    Index column = 0;  // And within the span.
    Index unit = 0;
  };

  // What a buffer holds.
  struct Packed {
    std::byte* memory;
    Sources sources = {};
    std::size_t shape = 0;
  };

 public:
  ProductJob(DType type, plan::Call call, const plan::Pass& planned, bool large)
      : Job(planned), call_(std::move(call)), reads_(call_.reads()) {
    ProductPrimitive::tidy(call_);
    const Box& box = call_.box;
    const double parts = kind(type) == Kind::Complex ? 2 : 1;
    cost = static_cast<double>(box.volume()) * itemsize(type) * kTermCost * parts +
           cost_of(call_.epilogue, pass.size) / 2;
    for (const std::size_t i : {0, 1})
      cost += cost_of(call_.operands[i], box.distinct(call_.first_map(i))) / 2;
    const double shares = cost / static_cast<double>(tuning().threads_from);
    blocking_ = choose_blocking(
        call_, type,
        static_cast<Index>(shares < 1 ? 1 : std::min<double>(2 * shares, num_threads())));
    kernel_ = product_kernels(type).of(blocking_.form);
    for (const Group group : {kBatch, kM, kN, kK}) chunks_.push_back(chunks_of(group));
    spans_ = ceil_div(chunks_[kN].count(), blocking_.span);
    units = chunks_[kBatch].count() * chunks_[kM].count() * spans_;
    streams = large;
    prepare_blocks(type);
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    Packed a{scratch};
    Packed b{a.memory + a_bytes_};
    std::byte* const sums = b.memory + b_bytes_;
    std::byte* const registers = sums + c_bytes_ * sums_kept();
    // Lanes without an element must not hold numbers that are slow to multiply.
    if (has_padding_) std::memset(b.memory, 0, b_bytes_);
    for (Place next = first_of(share.begin); next.unit < share.end;) {
      const Place now = next;
      const ProductBlock& block = block_at(now);
      const std::byte* const rows = operand(blocking_.a, now, slots, a, registers);
      const std::byte* const columns = operand(1 - blocking_.a, now, slots, b, registers);
      advance(next, share.end);
      flow.ahead = flow.second = {};
      if (next.unit < share.end) look_at(now, next, slots, flow);

      std::byte* const destination = slots[pass.output].host() + now.offset(plan::kDestination);
      std::byte* const c =
          block.c.transfer ? sums + c_bytes_ * (now.column % sums_kept()) : destination;
      const bool is_streamed = block.may_stream && chunks_[kK].count() == 1 &&
                               reinterpret_cast<std::uintptr_t>(c) % kCacheLine == 0;
      kernel_(block.matrices, rows, columns, c,
              now.term > 0  ? Writes::kAdded
              : is_streamed ? Writes::kStreamed
                            : Writes::kSums,
              flow);
      if (!block.c.transfer || now.term + 1 < chunks_[kK].count()) continue;
      Sources sources = sources_at(now, {call_.first_map(2), call_.box.maps.size()}, slots);
      sources.insert(sources.begin(), c);
      block.c.transfer->run(sources, destination, registers);
    }
  }

  std::string describe_call() const override {
    const auto sizes = [&](Group group) { return to_string(chunks_[group].shapes()[0]); };
    const ProductBlock& block = blocks_[0];
    const bool is_swapped = blocking_.a == 1;
    const auto way = [](const ProductBlock::Buffered& each) {
      return each.transfer ? "packed" : "in place";
    };
    return fmt::format(
        "blocks of batch {}, M {}, N {}, K {}; vectors along {}; operands {} and {}; sums {}",
        sizes(kBatch), sizes(is_swapped ? kN : kM), sizes(is_swapped ? kM : kN), sizes(kK),
        blocking_.form == Form::kDot ? "K"
        : is_swapped                 ? "M"
                                     : "N",
        way(is_swapped ? block.b : block.a), way(is_swapped ? block.a : block.b),
        block.c.transfer ? "through a buffer" : "in place");
  }

 private:
  // The box's own offsets are counted with the batch.
  Chunks chunks_of(Group group) const {
    Box box;
    Shape chunk;
    for (const AffineMap& map : call_.box.maps)
      box.maps.push_back({group == kBatch ? map.offset : 0, {}});
    for (const Index axis : blocking_.groups[group]) {
      box.sizes.push_back(call_.box.sizes[axis]);
      chunk.push_back(blocking_.block[axis]);
      for (std::size_t t = 0; t < box.maps.size(); ++t)
        box.maps[t].strides.push_back(call_.box.maps[t].strides[axis]);
    }
    return {box, chunk};
  }

  void prepare_blocks(DType type) {
    for (const Chunks& chunks : chunks_) shapes_.push_back(std::ssize(chunks.shapes()));
    blocks_.reserve(product(shapes_));
    Index register_bytes = 0;
    Indices which(shapes_.size(), 0);
    do {
      Shape sizes = blocking_.block;
      for (const Group group : {kBatch, kM, kN, kK}) {
        const Axes& axes = blocking_.groups[group];
        for (std::size_t i = 0; i < axes.size(); ++i)
          sizes[axes[i]] = chunks_[group].shapes()[which[group]][i];
      }
      const ProductBlock& block = blocks_.emplace_back(call_, type, blocking_, sizes, streams);
      a_bytes_ = std::max(a_bytes_, block.a.bytes);
      b_bytes_ = std::max(b_bytes_, block.b.bytes);
      c_bytes_ = std::max(c_bytes_, block.c.bytes);
      has_padding_ |= block.has_padding;
      for (const auto* const each : {&block.a, &block.b, &block.c}) {
        if (each->transfer)
          register_bytes = std::max(register_bytes, each->transfer->scratch_bytes());
      }
    } while (next_index(which, shapes_));
    scratch_bytes = a_bytes_ + b_bytes_ + c_bytes_ * sums_kept() + register_bytes;
  }

  Index sums_kept() const { return chunks_[kK].count() > 1 ? blocking_.span : 1; }

  const ProductBlock& block_at(const Place& place) const {
    std::size_t number = 0;
    for (const Group group : {kBatch, kM, kN, kK})
      number = number * shapes_[group] + place.at[group].shape;
    return blocks_[number];
  }

  Place first_of(Index unit) const {
    const Index rows = chunks_[kM].count();
    return {{chunks_[kBatch].at(unit / spans_ / rows), chunks_[kM].at(unit / spans_ % rows),
             chunks_[kN].at(unit % spans_ * blocking_.span), chunks_[kK].at(0)},
            0,
            0,
            unit};
  }

  void advance(Place& place, Index end) const {
    const Index first = place.unit % spans_ * blocking_.span;
    if (++place.column < std::min(blocking_.span, chunks_[kN].count() - first))
      return chunks_[kN].advance(place.at[kN]);
    if (++place.term == chunks_[kK].count()) {
      if (++place.unit < end) place = first_of(place.unit);
      return;
    }
    chunks_[kK].advance(place.at[kK]);
    if (std::exchange(place.column, 0) > 1) place.at[kN] = chunks_[kN].at(first);
  }

  Sources sources_at(const Place& place, std::pair<std::size_t, std::size_t> maps,
                     std::span<const Buffer> slots) const {
    Sources sources;
    for (std::size_t t = maps.first; t < maps.second; ++t)
      sources.push_back(slots[reads_[t - plan::kFirstRead].slot].host() + place.offset(t));
    return sources;
  }

  // The block as the kernel reads it. It is packed unless the buffer has it already.
  const std::byte* operand(std::size_t number, const Place& place, std::span<const Buffer> slots,
                           Packed& packed, std::byte* registers) const {
    const bool is_a = number == blocking_.a;
    const ProductBlock& block = block_at(place);
    const std::optional<Transfer>& transfer = (is_a ? block.a : block.b).transfer;
    Sources sources =
        sources_at(place, {call_.first_map(number), call_.first_map(number + 1)}, slots);
    if (!transfer) return sources[0];
    const Group own = is_a ? kM : kN;
    const std::size_t shape =
        (place.at[kBatch].shape * shapes_[own] + place.at[own].shape) * shapes_[kK] +
        place.at[kK].shape;
    if (sources != packed.sources || shape != packed.shape) {
      transfer->run(sources, packed.memory, registers);
      packed = {packed.memory, std::move(sources), shape};
    }
    return packed.memory;
  }

  void look_at(const Place& now, const Place& next, std::span<const Buffer> slots,
               Flow& flow) const {
    for (const std::size_t number : {0, 1}) {
      const ProductBlock& block = block_at(next);
      const std::vector<Fetch>& fetches = (number == blocking_.a ? block.a : block.b).fetches;
      const std::size_t map = call_.first_map(number);
      if (fetches.empty() || next.offset(map) == now.offset(map)) continue;
      Lookahead& ahead = number == 0 ? flow.ahead : flow.second;
      ahead = {sources_at(next, {map, map + 1}, slots)[0], fetches[0].lines,
               block_at(now).progress};
    }
  }

  plan::Call call_;
  std::vector<plan::Read> reads_;
  Blocking blocking_;
  ProductKernel kernel_ = nullptr;
  std::vector<Chunks> chunks_;  // Of each group.
  Shape shapes_;                // How many those have.
  std::vector<ProductBlock> blocks_;
  Index spans_ = 0;
  Index a_bytes_ = 0;
  Index b_bytes_ = 0;
  Index c_bytes_ = 0;
  bool has_padding_ = false;
};

}  // namespace

std::unique_ptr<Job> job_for(const ProductPrimitive& product, const plan::Call& call,
                             const plan::Pass& pass, bool large) {
  return std::make_unique<ProductJob>(product.type, call, pass, large);
}

}  // namespace plica::cpu
