// A unit is the results of one chunk. Each chunk on the way gives accumulators, which are merged.
#include <algorithm>
#include <optional>
#include <utility>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/compute/interpreter.h"
#include "backend/cpu/jobs/job.h"
#include "backend/cpu/move/run_move.h"
#include "backend/cpu/reduce/accumulators.h"
#include "backend/cpu/reduce/cascade.h"
#include "backend/cpu/reduce/reduction_chunks.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// To list the accesses of more would take longer than it can save.
constexpr Index kMostUnitsListed = 16384;
// Narrow rows without gaps count as fewer and wider ones, of at least this many bytes.
constexpr Index kWideRowBytes = 256;
constexpr Index kFewestWideRows = 4;
// Where they lie in a tensor and merge cheaply, they are no more rows than the hardware follows as
// streams.
constexpr Index kStreams = 8;

// Without the last casts, if the kernels take their terms as they are before those.
std::pair<plan::Reduction, DType> simplified(plan::Reduction reduction) {
  DType terms = reduction.reducer.type;
  auto& steps = reduction.program.steps;
  if (!steps.empty() && steps.back().operation == plan::Operation::cast &&
      steps.back().to == terms && takes_terms(reduction.reducer, steps.back().from)) {
    terms = steps.back().from;
    steps.pop_back();
  }
  for (std::size_t axis = 0; reduction.has_places() && axis < reduction.box.sizes.size(); ++axis) {
    if (reduction.box.maps.back().strides[axis] < 0) reduction.box.reverse(axis);
  }
  return {std::move(reduction), terms};
}

// The axes of a chunk that are reduced, or else the others.
Box axes_that_are(bool reduced, Box chunk) {
  for (Index axis = std::ssize(chunk.sizes); axis-- > 0;) {
    if (is_reduced(chunk, axis) != reduced) chunk.erase(axis);
  }
  return chunk;
}

// The bytes from row to row of a chunk's main read, if that is evenly spaced rows of adjacent
// terms.
std::optional<Index> pitch_in_place(const Box& chunk, bool is_along, Index term) {
  const Box row = axes_that_are(is_along, chunk);
  Box rows = axes_that_are(!is_along, chunk);
  rows.maps = {rows.maps[kFirstRead]};
  rows.fuse();
  if (rows.sizes.size() > 1 || !is_dense(row.sizes, row.maps[kFirstRead].strides, term))
    return std::nullopt;
  return rows.sizes.empty() ? row.volume() * term : rows.maps[0].strides[0];
}

class ReductionJob final : public Job {
 public:
  ReductionJob(std::pair<plan::Reduction, DType> work, const plan::Pass& planned)
      : Job(planned),
        reduction_(std::move(work.first)),
        kernels_(reduction_.merges ? merging_kernels(reducer())
                                   : reduction_kernels(reducer(), work.second)),
        term_(reduction_.program.written()),
        accumulator_(reducer().accumulator_size()),
        chunks_(prepare()) {
    units = chunks_.count() / chunks_per_unit_;
    cost = cost_of(reduction_.program, reduction_.box.volume());
    register_pitch_ = register_pitch(reduction_.program, product(chunks_.shapes()[0]));
    Index blocks = 1;
    for (const Variant& each : variants_) {
      block_pitch_ = std::max(block_pitch_,
                              round_up(each.width * each.side_by_side * accumulator_, kCacheLine));
      blocks = std::max(blocks, is_along_ ? 1 : each.terms.rows / ReductionKernels::kMostRows + 2);
    }
    cascade_bytes_ = (Cascade::room_for(blocks * chunks_per_unit_) + 1) * block_pitch_;
    scratch_bytes = cascade_bytes_ + Registers::bytes(reduction_.program, register_pitch_);
    if (reducer().is_plain() && reducer().type == bool_ && variants_[0].width == 1) {
      using enum plan::Operation;
      decisive_ = std::byte{reducer().operation == add || reducer().operation == maximum};
    }
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    SmallVector<const std::byte*, 16> bases;
    for (const plan::Read& read : reduction_.program.reads)
      bases.push_back(slots[read.slot].host());
    Registers registers(reduction_.program, scratch + cascade_bytes_, register_pitch_);
    Cascade cascade(kernels_.merge, accumulator_, scratch + block_pitch_, block_pitch_);
    std::atomic<bool>* const is_decided = reduction_.is_part_of_one ? flow.is_decided : nullptr;
    Chunks::Cursor now = chunks_.at(share.begin * chunks_per_unit_);
    for (Index unit = share.begin; unit < share.end; ++unit) {
      const Variant& first = variants_[now.shape];
      std::byte* const results = slots[pass.output].host() + now.offsets[kDestination];
      if (decisive_ && is_decided != nullptr && *is_decided) {
        *results = *decisive_;
        now = chunks_.at((unit + 1) * chunks_per_unit_);
        continue;
      }
      for (Index i = 0; i < chunks_per_unit_; ++i, chunks_.advance(now)) {
        const Variant& variant = variants_[now.shape];
        Terms terms = variant.terms;
        terms.first = variant.interpreter
                          ? variant.interpreter->run(bases, &now.offsets[kFirstRead], registers,
                                                     nullptr, flow)
                          : bases[0] + now.offsets[kFirstRead];
        const std::byte* const made = cascade.vacancy();
        accumulate(variant, terms, now.offsets.back(), cascade);
        if (!decisive_ || *made != *decisive_) continue;
        if (is_decided != nullptr) *is_decided = true;
        now = chunks_.at((unit + 1) * chunks_per_unit_);
        break;
      }
      store(first, cascade.finish(first.width), results, scratch);
    }
  }

  bool find_accesses(Range share, std::vector<Access>& accesses) const override {
    if (units > kMostUnitsListed) return false;
    for (Index unit = share.begin; unit < share.end; ++unit) {
      add_accesses(reduction_.box, reduction_.program, {pass.output, pass.itemsize}, unit_sizes_,
                   chunks_.at(unit * chunks_per_unit_).offsets.data(), accesses);
    }
    return true;
  }

 private:
  // For one shape of chunk.
  struct Variant {
    std::optional<Interpreter> interpreter;  // None if the terms are read where they lie.
    Terms terms{};
    Index width = 1;                  // Its results.
    Index side_by_side = 1;           // The rows that count as one.
    Box places;                       // Its reduced axes, with their map of places.
    std::vector<Index> first_places;  // Of each result. They differ if those are pieces of one.
    std::optional<Move> store;        // None if the results are adjacent.
    std::optional<Move> load;         // Of the results so far.
  };

  const plan::Reducer& reducer() const { return reduction_.reducer; }

  void accumulate(const Variant& variant, const Terms& terms, Index first_place,
                  Cascade& cascade) const {
    if (is_along_) {
      kernels_.along(terms, cascade.vacancy());
      if (reduction_.has_places())
        settle_places(variant, first_place, 0, 1, terms.rows, cascade.vacancy());
      return cascade.add(terms.rows);
    }
    for (Index done = 0; done < terms.rows;) {
      const Index together = std::min(variant.side_by_side, terms.rows - done);
      const Index rows = std::min((terms.rows - done) / together, ReductionKernels::kMostRows);
      const Index count = together * terms.columns;
      kernels_.across({terms.first + done * terms.pitch, rows, count, together * terms.pitch},
                      cascade.vacancy());
      if (reduction_.has_places())
        settle_places(variant, first_place, done, together, count, cascade.vacancy());
      cascade.add(count);
      done += rows * together;
    }
  }

  // A kernel counts its own rows, of which each has `together` of the chunk's from `skipped` on.
  static void settle_places(const Variant& variant, Index first_place, Index skipped,
                            Index together, Index count, std::byte* made) {
    auto* const all = reinterpret_cast<plan::Reducer::Ranked*>(made);
    const Box& places = variant.places;
    const Index step = places.sizes.size() == 1 ? places.maps[0].strides[0] : 0;
    for (Index begin = 0; begin < count; begin += variant.width, ++skipped) {
      for (Index i = 0; i < variant.width; ++i) {
        plan::Reducer::Ranked& each = all[begin + i];
        const Index row = skipped + each.place * together;
        each.place = first_place + variant.first_places[i] +
                     (step > 0 ? row * step : places.maps[0].at(unflatten(row, places.sizes)));
      }
    }
  }

  void store(const Variant& variant, std::byte* row, std::byte* results, std::byte* spare) const {
    Flow plain;
    if (variant.load) {
      run_move(*variant.load, results, spare, plain);
      kernels_.merge(spare, row, nullptr, row, variant.width);
    }
    if (reduction_.finishes) kernels_.finish(reducer(), row, row, variant.width);
    if (variant.store) return run_move(*variant.store, row, results, plain);
    std::memcpy(results, row, variant.width * pass.itemsize);
  }

  Chunks prepare() {
    const Box& box = reduction_.box;
    const auto [chunk, is_along, layout, loops] = choose_chunks(reduction_, term_);
    is_along_ = is_along;
    for (Index axis = 0; axis < std::ssize(chunk); ++axis) {
      unit_sizes_.push_back(is_reduced(box, axis) ? box.sizes[axis] : chunk[axis]);
      chunks_per_unit_ *= ceil_div(unit_sizes_.back(), chunk[axis]);
    }
    Chunks chunks(permuted(box, loops), permuted({chunk, {}}, loops).sizes);
    for (const Shape& shape : chunks.shapes()) {
      Box one{shape, box.maps};
      for (std::size_t i = 0; i < loops.size(); ++i) one.sizes[loops[i]] = shape[i];
      add_variant(permuted(one, layout));
    }
    return chunks;
  }

  void add_variant(Box chunk) {
    Variant& variant = variants_.emplace_back();
    const Box kept = axes_that_are(false, chunk);
    variant.width = kept.volume();
    const Strides& results = kept.maps[kDestination].strides;
    const Strides dense = dense_strides(kept.sizes, pass.itemsize);
    if (!is_dense(kept.sizes, results, pass.itemsize))
      variant.store = move_between(kept.sizes, dense, results, pass.itemsize);
    if (reduction_.accumulates)
      variant.load = move_between(kept.sizes, results, dense, pass.itemsize);
    if (reduction_.has_places()) {
      variant.places = axes_that_are(true, chunk);
      variant.places.maps = {{0, variant.places.maps.back().strides}};
      variant.places.fuse_to_rows();
      Indices index(kept.sizes.size(), 0);
      do {
        variant.first_places.push_back(kept.maps.back().at(index) - kept.maps.back().offset);
      } while (next_index(index, kept.sizes));
      chunk.maps.pop_back();
    }

    Index length = chunk.volume() / variant.width;
    const std::optional<Index> pitch =
        reduction_.program.steps.empty() ? pitch_in_place(chunk, is_along_, term_) : std::nullopt;
    if (!pitch) {
      variant.interpreter.emplace(reduction_.program, chunk);
      if (reducer().is_plain() && kind(reducer().type) == Kind::Float) {
        length = ceil_div(length, is_along_ ? variant.interpreter->fold(reducer().operation, length)
                                            : variant.interpreter->accumulate(reducer().operation,
                                                                              variant.width));
      }
    }
    const Index columns = is_along_ ? length : variant.width;
    variant.terms = {nullptr, is_along_ ? variant.width : length, columns,
                     pitch.value_or(columns * term_)};
    if (is_along_ || variant.terms.pitch != columns * term_) return;
    const Index wanted = std::max(
        ceil_div(kWideRowBytes, columns * term_),
        ceil_div(length, pitch && accumulator_ == term_ ? kStreams : ReductionKernels::kMostRows));
    variant.side_by_side = std::clamp<Index>(length / kFewestWideRows, 1, power_from(wanted));
  }

  plan::Reduction reduction_;
  ReductionKernels kernels_;
  int term_;  // The sizes of these two.
  int accumulator_;
  bool is_along_ = false;
  std::optional<std::byte> decisive_;  // A result that no further term can change.
  std::vector<Variant> variants_;
  Index chunks_per_unit_ = 1;
  Shape unit_sizes_;
  Chunks chunks_;
  Index register_pitch_ = 0;
  Index block_pitch_ = 0;
  Index cascade_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Reduction& reduction, const plan::Pass& pass,
                             bool /*large*/) {
  return std::make_unique<ReductionJob>(simplified(reduction), pass);
}

}  // namespace plica::cpu
