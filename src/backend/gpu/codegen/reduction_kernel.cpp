// Each lane combines its cells in registers, and the lanes then combine in local memory.
#include <algorithm>

#include "backend/gpu/codegen/reduction_choice.h"
#include "backend/gpu/codegen/steps.h"
#include "backend/gpu/codegen/words.h"
#include "base/checked.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// A lane starts a new sum after this many cells, which keeps the rounding error small.
constexpr Index kLongestSum = 64;
// One lane combines this many between two barriers.
constexpr Index kLanesInStep = 8;

class ReductionPrinter {
 public:
  ReductionPrinter(const plan::Reduction& reduction, int written, const Setting& setting)
      : reduction_(reduction),
        work_{reduction.box, reduction.program, setting},
        written_(written),
        itemsize_(reduction.reducer.accumulator_size()),
        type_(bits_type(itemsize_)),
        shape_(choose_reduction(work_, itemsize_)),
        size_(setting.group_size()),
        results_(size_ / shape_.lanes),
        apart_(shape_.lanes_are_adjacent ? 1 : results_),
        text_(setting, largest_number(reduction.box)) {}

  Routine print() {
    find_results();
    combine_cells();
    combine_lanes();
    store();
    return text_.finish(ceil_div(shape_.kept.volume(), results_),
                        fmt::format("reduction in {} lanes, cells of {} by {}", shape_.lanes,
                                    shape_.width, shape_.depth));
  }

 private:
  std::string combine(const std::string& a, const std::string& b) {
    const plan::Reducer& reducer = reduction_.reducer;
    if (reducer.is_plain()) return print_operation(text_, reducer.operation, reducer.type, {a, b});
    return text_.variable(type_, fmt::format("better_ranked({}, {})", a, b));
  }

  // The accumulator of a term, which is number `i` along its cell.
  std::string lifted(const std::string& term, Index i) {
    if (!reduction_.has_places()) return term;
    const AffineMap& places = shape_.reduced.maps.back();
    const std::string place = fmt::format("first_place + {} + {} * (i64){} + r * (i64){}",
                                          text_.offset("j", places.strides, "places"), i,
                                          text_.number("place_along", shape_.along.back()),
                                          text_.number("place_across", shape_.across.back()));
    const plan::Reducer& reducer = reduction_.reducer;
    const DType type = reducer.type;
    return text_.variable(type_,
                          fmt::format("from_halves(rank_of({}, {}, {}, {:d}), {})",
                                      type == bool_ ? term + " != 0" : term, 8 * itemsize(type),
                                      kind(type) == Kind::Float    ? 2
                                      : kind(type) == Kind::Signed ? 1
                                                                   : 0,
                                      reducer.operation == plan::Operation::minimum, place));
  }

  void for_each_result() { text_.line("UNROLL for (int r = 0; r < {}; ++r) {{", shape_.width); }

  void find_results() {
    const Box& kept = shape_.kept;
    text_.line("const count lane = ITEM / {} % {};", apart_, shape_.lanes);
    text_.line("count flat = group * {} + ITEM / {} % {};", results_,
               shape_.lanes_are_adjacent ? shape_.lanes : 1, results_);
    text_.line("const int is_result = flat < (count){};", text_.number("results", kept.volume()));
    text_.line("if (!is_result) flat = 0;");
    text_.unflatten("flat", kept.sizes, "x");
    for (std::size_t t = 0; t < kFirstRead + reduction_.program.reads.size(); ++t) {
      const Stream& stream = streams_.emplace_back(work_.declare(text_, t, kept.maps[t].offset));
      text_.line("const index {}_at = {};", stream.name,
                 text_.offset("x", kept.maps[t].strides, stream.name));
    }
    if (!reduction_.has_places()) return;
    text_.line("const i64 first_place = (i64){} + {};",
               text_.number("place_offset", kept.maps.back().offset),
               text_.offset("x", kept.maps.back().strides, "first_places"));
  }

  // The widest access to `count` elements, `stride` apart, that all cells allow.
  Index word_for(std::size_t map, Index count, Index stride, Index other) const {
    const Index most =
        alignment(kWidestWord, {count * work_.itemsize(map), other}, shape_.kept.maps[map].strides);
    return work_.word(map, most, std::min<Index>(stride, 0) * (count - 1),
                      shape_.reduced.maps[map].strides);
  }

  // A cell's elements are numbered as they lie in the main read.
  bool is_depth_first() const {
    return shape_.width == 1 ||
           (shape_.depth > 1 && shape_.along[kFirstRead] < shape_.across[kFirstRead]);
  }

  void load(std::size_t map) {
    const Stream& stream = streams_[map];
    const int size = work_.itemsize(map);
    const bool deep = is_depth_first();
    Index run = deep ? shape_.depth : shape_.width;
    Index runs = deep ? shape_.width : shape_.depth;
    const Index stride = (deep ? shape_.along : shape_.across)[map];
    Index pitch = (deep ? shape_.across : shape_.along)[map];
    if (runs == 1 || pitch == run * stride) {
      run *= std::exchange(runs, 1);
      pitch = 0;
    }
    text_.line("{} {}_cell[{}];", bits_type(size), stream.name, run * runs);
    std::string at =
        stream.name + "_at + " + text_.offset("j", shape_.reduced.maps[map].strides, stream.name);
    for (Index i = 0; i < runs; ++i) {
      if (i > 0) at += " + " + text_.number(stream.name + "_pitch", pitch);
      load_cell(text_, stream, at, size, {stride, word_for(map, run, stride, pitch)},
                {i * run, (i + 1) * run}, stream.name + "_cell");
    }
  }

  void combine_cells() {
    const Index lanes = shape_.lanes;
    text_.line("const count iterations = is_result ? ((count){} + {} - lane) / {} : 0;",
               text_.number("cells", shape_.reduced.volume()), lanes - 1, lanes);
    text_.line("{0} total[{1}], sum[{1}];", type_, shape_.width);
    for_each_result();
    text_.line("total[r] = sum[r] = {};", zero_word(itemsize_));
    text_.close();
    text_.line("for (count first = 0; first < iterations; first += {}) {{", kLongestSum);
    text_.line("const u32 some = min(iterations - first, (count){});", kLongestSum);
    text_.line("#pragma unroll {}", shape_.unrolled);
    text_.line("for (u32 iteration = 0; iteration < some; ++iteration) {{");
    text_.line("count rest = lane + (first + iteration) * {};", lanes);
    text_.unflatten("rest", shape_.reduced.sizes, "j");
    for (std::size_t t = kFirstRead; t < streams_.size(); ++t) load(t);
    compute_cell(text_, reduction_.program, shape_.width * shape_.depth, "", "values");
    for_each_result();
    const auto value = [&](Index i) {
      return lifted(is_depth_first() ? fmt::format("values[r * {} + {}]", shape_.depth, i)
                                     : fmt::format("values[r + {}]", i * shape_.width),
                    i);
    };
    std::string part = value(0);
    for (Index i = 1; i < shape_.depth; ++i) part = combine(part, value(i));
    text_.line("sum[r] = iteration == 0 ? {} : {};", part, combine("sum[r]", part));
    text_.close();
    text_.close();
    for_each_result();
    text_.line("total[r] = first == 0 ? sum[r] : {};", combine("total[r]", "sum[r]"));
    text_.close();
    text_.close();
  }

  void combine_lanes() {
    if (shape_.lanes == 1) return;
    text_.line("LOCAL {0}* const totals = (LOCAL {0}*)({1});", type_,
               text_.local(shape_.width * size_ * itemsize_));
    for (Index lanes = shape_.lanes; lanes > 1;) {
      const Index left = std::max<Index>(lanes / kLanesInStep, 1);
      for_each_result();
      text_.line("if (lane >= {} && lane < {}) totals[r * {} + ITEM] = total[r];", left, lanes,
                 size_);
      text_.close();
      text_.line("BARRIER();");
      text_.line("if (lane < {}) {{", left);
      for_each_result();
      text_.line("UNROLL for (int i = 1; i < {}; ++i) {{", lanes / left);
      text_.line("total[r] = {};", combine("total[r]", fmt::format("totals[r * {} + ITEM + i * {}]",
                                                                   size_, left * apart_)));
      text_.close();
      text_.close();
      text_.close();
      lanes = left;
    }
  }

  void store() {
    const Stream& out = streams_[kDestination];
    const Index stride = shape_.across[kDestination];
    text_.line("if (is_result && lane == 0) {{");
    if (reduction_.reducer.is_plain() && !reduction_.accumulates && stride == itemsize_ &&
        word_for(kDestination, shape_.width, stride, 0) == shape_.width * stride) {
      store_cell(text_, out, "out_at", itemsize_, shape_.width, "total");
    } else {
      for_each_result();
      const std::string place =
          out.at("out_at + r * " + text_.number("out_stride", stride), written_);
      const std::string total = reduction_.accumulates ? combine(place, "total[r]") : "total[r]";
      text_.line("{} = {};", place, reduction_.finishes ? "high_half(" + total + ")" : total);
      text_.close();
    }
    text_.close();
  }

  const plan::Reduction& reduction_;
  Work work_;
  int written_;
  int itemsize_;  // Of an accumulator.
  std::string type_;
  ReductionShape shape_;
  Index size_;
  Index results_;  // The cells of results in a group.
  Index apart_;    // The work-items from one lane to the next.
  RoutineText text_;
  std::vector<Stream> streams_;
};

}  // namespace

Routine routine_for(const plan::Reduction& reduction, const plan::Pass& pass,
                    const Setting& setting) {
  return ReductionPrinter(reduction, pass.itemsize, setting).print();
}

}  // namespace plica::gpu
