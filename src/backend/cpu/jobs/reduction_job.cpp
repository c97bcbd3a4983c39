// A chunk has its reduced axes outermost, so it is rows of results that only need combining. A unit
// is the results of one chunk.
#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "backend/cpu/compute/chunks.h"
#include "backend/cpu/compute/interpreter.h"
#include "backend/cpu/jobs/cascade.h"
#include "backend/cpu/jobs/job.h"
#include "backend/cpu/move/run_move.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// A reduced run of this many elements is combined where it lies, one result at a time. Shorter ones
// are transposed, so that several results share each vector.
constexpr Index kLongRun = 192;
// To list the accesses of more would take longer than it can save.
constexpr Index kMostUnitsListed = 16384;

bool is_reduced(const Box& box, Index axis) { return box.maps[kDestination].strides[axis] == 0; }

Box permuted(const Box& box, const Axes& axes) {
  Box result{{}, {}};
  for (const Index axis : axes) result.sizes.push_back(box.sizes[axis]);
  for (const AffineMap& map : box.maps) {
    AffineMap& moved = result.maps.emplace_back(AffineMap{map.offset, {}});
    for (const Index axis : axes) moved.strides.push_back(map.strides[axis]);
  }
  return result;
}

// The axes in the order of the main read, the fastest first. Those that it repeats come after its
// first reduced run, since moving along them reads nothing new.
Axes source_order(const Box& box) {
  Axes order = axes_by_stride(box, kFirstRead);
  const auto place =
      std::ranges::find_if(order, [&](Index axis) { return !is_reduced(box, axis); }) -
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
  for (std::size_t i = 0; i < order.size() && is_reduced(box, order[i]); ++i)
    run *= box.sizes[order[i]];
  for (const Index axis : order) {
    if (run < kLongRun || is_reduced(box, axis)) axes.push_back(axis);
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

// The axes from the outermost loop in: the kept ones, then the reduced. If a kept axis leaves a
// read that has to be transposed where it is, it comes last of them.
Axes loop_order(const Box& box, const Axes& order, const Shape& chunk, const Axes& layout,
                const plan::Program& program) {
  const Box one = permuted({chunk, box.maps}, layout);
  std::vector<double> reloading(order.size(), 0);
  for (std::size_t i = 0; i < program.reads.size(); ++i) {
    const Strides& strides = one.maps[kFirstRead + i].strides;
    const Index itemsize = program.reads[i].itemsize;
    if (is_dense(one.sizes, strides, itemsize)) continue;
    const double cost = cost_per_byte(
        move_between(one.sizes, strides, dense_strides(one.sizes, itemsize), itemsize));
    for (const Index axis : axes_by_stride(box, kFirstRead + i)) reloading[axis] += cost;
  }
  Axes loops = order;
  const auto rank = [&](Index axis) { return std::ranges::find(order, axis) - order.begin(); };
  std::ranges::sort(loops, {}, [&](Index axis) {
    const bool reduced = is_reduced(box, axis);
    return std::tuple(reduced, reduced ? 0 : -reloading[axis], -rank(axis));
  });
  return loops;
}

class ReductionJob final : public Job {
 public:
  ReductionJob(const plan::Reduction& reduction, const plan::Pass& planned)
      : Job(planned),
        reduction_(reduction),
        combine_(step_kernel(reduction.operation, reduction.type, reduction.type)),
        columns_(columns_kernel(reduction.operation, reduction.type)),
        chunks_(prepare()) {
    units = chunks_.count() / chunks_per_unit_;
    cost = cost_of(reduction.program, reduction.box.volume());
    const Index elements = variants_[0].interpreter.count();
    pitch_ = register_pitch(reduction.program, elements);
    scratch_bytes = (reduction.program.registers() + Index{Cascade::kLevels} + 1) * pitch_;
  }

  void run(Range share, std::span<const Buffer> slots, std::byte* scratch,
           Flow& flow) const override {
    SmallVector<const std::byte*, 16> bases;
    for (const plan::Read& read : reduction_.program.reads)
      bases.push_back(slots[read.slot].host());
    Registers registers(reduction_.program, scratch + (Cascade::kLevels + 1) * pitch_, pitch_);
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
      add_accesses(reduction_.box, reduction_.program, pass.output, unit_sizes_,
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
    const Box& box = reduction_.box;
    const Axes order = source_order(box);
    const Shape chunk = choose_chunk(box, order, reduction_.program);
    for (Index axis = 0; axis < std::ssize(chunk); ++axis)
      unit_sizes_.push_back(is_reduced(box, axis) ? box.sizes[axis] : chunk[axis]);
    Axes layout;
    for (const bool reduced : {true, false}) {
      for (std::size_t i = order.size(); i-- > 0;) {
        if (is_reduced(box, order[i]) != reduced) continue;
        layout.push_back(order[i]);
        if (reduced) chunks_per_unit_ *= ceil_div(box.sizes[order[i]], chunk[order[i]]);
      }
    }
    const Axes loops = loop_order(box, order, chunk, layout, reduction_.program);
    Chunks chunks(permuted(box, loops), permuted({chunk, {}}, loops).sizes);
    for (const Shape& shape : chunks.shapes()) {
      Box one{shape, box.maps};
      for (std::size_t i = 0; i < loops.size(); ++i) one.sizes[loops[i]] = shape[i];
      add_variant(permuted(one, layout));
    }
    return chunks;
  }

  void add_variant(const Box& chunk) {
    const Strides& results = chunk.maps[kDestination].strides;
    Shape row = chunk.sizes;
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = results[i] == 0 ? 1 : row[i];
    const Strides dense = dense_strides(row, pass.itemsize);
    variants_.push_back({{reduction_.program, chunk},
                         product(row),
                         move_between(row, dense, results, pass.itemsize),
                         {}});
    if (reduction_.accumulates)
      variants_.back().load = move_between(row, results, dense, pass.itemsize);
  }

  const plan::Reduction& reduction_;
  StepKernel combine_;
  ColumnsKernel columns_;
  std::vector<Variant> variants_;
  Index chunks_per_unit_ = 1;
  Shape unit_sizes_;
  Chunks chunks_;
  Index pitch_ = 0;
};

}  // namespace

std::unique_ptr<Job> job_for(const plan::Reduction& reduction, const plan::Pass& pass,
                             bool /*large*/) {
  return std::make_unique<ReductionJob>(reduction, pass);
}

}  // namespace plica::cpu
