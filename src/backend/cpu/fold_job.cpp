// A chunk has its folded axes outermost, so it is rows of results that only need combining. A unit
// is the results of one chunk.
#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "backend/cpu/cascade.h"
#include "backend/cpu/chunks.h"
#include "backend/cpu/interpreter.h"
#include "backend/cpu/job.h"
#include "backend/cpu/run_move.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// A folded run of this many elements is combined where it lies, one result at a time. Shorter ones
// are turned, so that several results share each vector.
constexpr Index kLongRun = 192;
// To list the accesses of more would take longer than it can save.
constexpr Index kMostUnitsListed = 16384;

bool is_folded(const Box& box, Index axis) { return box.tracks[kDestination].strides[axis] == 0; }

Box permuted(const Box& box, const Axes& axes) {
  Box result{{}, {}};
  for (const Index axis : axes) result.sizes.push_back(box.sizes[axis]);
  for (const Track& track : box.tracks) {
    Track& moved = result.tracks.emplace_back(Track{track.offset, {}});
    for (const Index axis : axes) moved.strides.push_back(track.strides[axis]);
  }
  return result;
}

// The axes in the order of the main read, the fastest first. Those that it repeats come after its
// first folded run, since moving along them reads nothing new.
Axes source_order(const Box& box) {
  Axes order = axes_by_stride(box, kFirstRead);
  const auto place =
      std::ranges::find_if(order, [&](Index axis) { return !is_folded(box, axis); }) -
      order.begin();
  for (Index axis = 0; axis < std::ssize(box.sizes); ++axis) {
    if (std::ranges::count(order, axis) == 0)
      order.insert(order.begin() + (place > 0 ? place : order.size()), axis);
  }
  return order;
}

Shape choose_chunk(const Box& box, const Axes& order, const plan::Program& program) {
  Axes axes;
  Index run = 1;
  for (std::size_t i = 0; i < order.size() && is_folded(box, order[i]); ++i)
    run *= box.sizes[order[i]];
  for (const Index axis : order) {
    if (run < kLongRun || is_folded(box, axis)) axes.push_back(axis);
  }
  const Index elements = chunk_elements(program, 1);
  Shape chunk(order.size(), 1);
  widen_chunk(box.sizes, axes, elements, chunk);
  for (std::size_t i = 1; i < program.reads.size(); ++i) {
    if (!reads_across(box, kFirstRead + i, chunk)) continue;
    chunk = Shape(order.size(), 1);
    widen_chunk(box.sizes, axes_by_stride(box, kFirstRead + i),
                kCacheLine / program.reads[i].itemsize, chunk);
    widen_chunk(box.sizes, order, elements, chunk);
    break;
  }
  return chunk;
}

// The axes from the outermost loop in: the kept ones, then the folded. If a kept axis leaves a read
// that has to be turned where it is, it comes last of them.
Axes loop_order(const Box& box, const Axes& order, const Shape& chunk, const Axes& layout,
                const plan::Program& program) {
  const Box one = permuted({chunk, box.tracks}, layout);
  std::vector<double> reloading(order.size(), 0);
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    const Strides& strides = one.tracks[kFirstRead + i].strides;
    const Index itemsize = program.reads[i].itemsize;
    if (is_dense(one.sizes, strides, itemsize)) continue;
    const double cost = cost_per_byte(
        move_between(one.sizes, strides, dense_strides(one.sizes, itemsize), itemsize));
    for (const Index axis : axes_by_stride(box, kFirstRead + i)) reloading[axis] += cost;
  }
  Axes loops = order;
  const auto rank = [&](Index axis) { return std::ranges::find(order, axis) - order.begin(); };
  std::ranges::sort(loops, {}, [&](Index axis) {
    const bool folded = is_folded(box, axis);
    return std::tuple(folded, folded ? 0 : -reloading[axis], -rank(axis));
  });
  return loops;
}

class FoldJob final : public Job {
 public:
  FoldJob(const plan::Fold& fold, const plan::Pass& planned)
      : Job(planned),
        fold_(fold),
        combine_(step_kernel(fold.operation, fold.type, fold.type)),
        columns_(columns_kernel(fold.operation, fold.type)),
        chunks_(prepare()) {
    units = chunks_.count() / chunks_per_unit_;
    cost = cost_of(fold.program, fold.box.volume());
    const Index elements = variants_[0].interpreter.count();
    pitch_ = register_pitch(fold.program, elements);
    scratch_bytes = (fold.program.registers() + Index{Cascade::kLevels} + 1) * pitch_;
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    SmallVector<const std::byte*, 16> bases;
    for (const plan::Read& read : fold_.program.reads) bases.push_back(slots[read.slot].host());
    Registers registers(fold_.program, scratch + (Cascade::kLevels + 1) * pitch_, pitch_);
    Cascade cascade(combine_, columns_, pass.itemsize, scratch + pitch_, pitch_);
    Chunks::Cursor now = chunks_.at(share.begin * chunks_per_unit_);
    Flow plain;
    for (Index unit = share.begin; unit < share.end; ++unit) {
      const Variant& first = variants_[now.shape];
      std::byte* const results = slots[pass.output].host() + now.offsets[kDestination];
      for (Index i = 0; i < chunks_per_unit_; ++i, chunks_.advance(now)) {
        const Interpreter& interpreter = variants_[now.shape].interpreter;
        cascade.add(
            interpreter.run(bases, &now.offsets[kFirstRead], registers, cascade.vacancy(), flow),
            interpreter.count());
      }
      std::byte* const row = cascade.finish(first.width);
      if (first.load) {
        run_move(*first.load, results, scratch, plain);
        combine_(scratch, row, nullptr, row, first.width);
      }
      run_move(first.store, row, results, plain);
    }
  }

  bool find_accesses(Range share, std::vector<Access>& accesses) const override {
    if (units > kMostUnitsListed) return false;
    for (Index unit = share.begin; unit < share.end; ++unit) {
      add_accesses(fold_.box, fold_.program, pass.output, unit_sizes_,
                   chunks_.at(unit * chunks_per_unit_).offsets.data(), accesses);
    }
    return true;
  }

 private:
  struct Variant {
    Interpreter interpreter;
    Index width;  // The results in a chunk.
    Move store;
    std::optional<Move> load;  // Of the results so far.
  };

  Chunks prepare() {
    const Box& box = fold_.box;
    const Axes order = source_order(box);
    const Shape chunk = choose_chunk(box, order, fold_.program);
    for (Index axis = 0; axis < std::ssize(chunk); ++axis)
      unit_sizes_.push_back(is_folded(box, axis) ? box.sizes[axis] : chunk[axis]);
    Axes layout;
    for (const bool folded : {true, false}) {
      for (std::size_t i = order.size(); i-- > 0;) {
        if (is_folded(box, order[i]) != folded) continue;
        layout.push_back(order[i]);
        if (folded) chunks_per_unit_ *= ceil_div(box.sizes[order[i]], chunk[order[i]]);
      }
    }
    const Axes loops = loop_order(box, order, chunk, layout, fold_.program);
    Chunks chunks(permuted(box, loops), permuted({chunk, {}}, loops).sizes);
    for (const Shape& shape : chunks.shapes()) {
      Box one{shape, box.tracks};
      for (std::size_t i = 0; i < loops.size(); ++i) one.sizes[loops[i]] = shape[i];
      add_variant(permuted(one, layout));
    }
    return chunks;
  }

  void add_variant(const Box& chunk) {
    const Strides& results = chunk.tracks[kDestination].strides;
    Shape row = chunk.sizes;
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = results[i] == 0 ? 1 : row[i];
    const Strides dense = dense_strides(row, pass.itemsize);
    variants_.push_back({{fold_.program, chunk},
                         product(row),
                         move_between(row, dense, results, pass.itemsize),
                         {}});
    if (fold_.accumulates) variants_.back().load = move_between(row, results, dense, pass.itemsize);
  }

  const plan::Fold& fold_;
  StepKernel combine_;
  ColumnsKernel columns_;
  std::vector<Variant> variants_;
  Index chunks_per_unit_ = 1;
  Shape unit_sizes_;
  Chunks chunks_;
  Index pitch_ = 0;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Fold& fold, const plan::Pass& pass, bool /*large*/) {
  return std::make_unique<FoldJob>(fold, pass);
}

}  // namespace plica::cpu
