#include <algorithm>
#include <cstdlib>

#include "backend/gpu/codegen/families.h"
#include "backend/gpu/codegen/words.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// Cells lie at aligned addresses of the destination. Where rows do not, they are ragged: the first
// and the last cell of a row hang over its ends, and go element by element.
class RowsPrinter {
 public:
  RowsPrinter(const Work& work, Index cell, int iterations)
      : work_(work),
        cell_(cell),
        iterations_(iterations),
        length_(work.box.sizes.back()),
        written_(cell * work.program.written()),
        text_(work.setting, largest_number(work.box) + 2 * cell * farthest_step()) {
    const bool keeps_phase = work.word(kDestination, written_, -work.start(kDestination),
                                       outer(kDestination)) == written_;
    const Index itemsize = work.program.written();
    head_ = keeps_phase ? floor_mod(work.start(kDestination), written_) / itemsize : cell - 1;
    ragged_ = head_ > 0 || length_ % cell != 0;
    for (std::size_t t = kFirstRead; t < work.box.maps.size(); ++t) {
      const Index step = step_of(t);
      const Index size = work.itemsize(t);
      const Index lowest = std::min<Index>(step, 0) * (cell - 1) - head_ * step;
      Spread& spread = spreads_.emplace_back(
          step, keeps_phase ? work.word(t, cell * size, lowest, outer(t)) : size);
      spread.skewed = std::abs(step) == size && spread.word < kSkewedWord &&
                      cell * size >= 2 * kSkewedWord &&
                      !work.program.reads[t - kFirstRead].constant;
      if (spread.skewed) margin_ = std::max(margin_, kSkewedWord / size);
    }
  }

  // All loads come before the first store, so that they wait for memory together.
  Routine print() {
    Shape cells = work_.box.sizes;
    cells.back() = ceil_div(length_ + head_, cell_);
    const int group_size = work_.setting.group_size();
    const Stream out = work_.declare(text_, kDestination, work_.box.maps[kDestination].offset);
    const std::string each_iteration =
        fmt::format("UNROLL for (int iteration = 0; iteration < {}; ++iteration) {{", iterations_);
    text_.line("const count first = group * {} + ITEM;", group_size * iterations_);
    text_.line("index out_at[{0}], start[{0}];", iterations_);
    for (std::size_t t = kFirstRead; t < work_.box.maps.size(); ++t) {
      text_.line("{} {}_cell[{}][{}];", bits_type(work_.itemsize(t)), stream_name(t), iterations_,
                 cell_);
    }
    text_.line("{}", each_iteration);
    text_.line("count flat = first + iteration * {};", group_size);
    text_.line("if (flat < (count){}) {{", text_.number("cells", product(cells)));
    text_.unflatten("flat", cells, "x");
    text_.line("start[iteration] = x{} * {};", cells.size() - 1, cell_);
    const std::string row = text_.variable("index", text_.offset("x", outer(kDestination), "out"));
    if (ragged_) {
      text_.line("start[iteration] -= (u32)(u64)(out + {}) % {} / {};", row, written_,
                 work_.program.written());
    }
    text_.line("out_at[iteration] = {} + {};", row, along_row(kDestination));
    load();
    text_.close();
    text_.close();

    text_.line("{}", each_iteration);
    text_.line("if (first + iteration * {} < (count)cells) {{", group_size);
    store(out);
    text_.close();
    text_.close();
    return text_.finish(ceil_div(product(cells), Index{group_size} * iterations_),
                        fmt::format("{}rows in words of {} B", ragged_ ? "ragged " : "", written_));
  }

 private:
  Index step_of(std::size_t map) const { return work_.box.maps[map].strides.back(); }
  std::span<const Index> outer(std::size_t map) const { return outer_strides(work_.box.maps[map]); }

  Index farthest_step() const {
    Index farthest = 0;
    for (const AffineMap& map : work_.box.maps)
      farthest = std::max(farthest, std::abs(map.strides.back()));
    return farthest;
  }

  std::string step_text(std::size_t map) {
    const Index step = step_of(map);
    const bool is_known = cell_ > 1 && (step == 0 || std::abs(step) == work_.itemsize(map));
    return is_known ? std::to_string(step) : text_.number(stream_name(map) + "_stride", step);
  }
  std::string along_row(std::size_t map) { return "start[iteration] * " + step_text(map); }

  // Whether the cell lies in its row, with `margin` elements to spare at each end.
  std::string fits(Index margin) {
    return fmt::format("start[iteration] >= {} && start[iteration] <= {} - {}", margin,
                       text_.number("row_length", length_), cell_ + margin);
  }
  static std::string has_element_k() { return "(count)(start[iteration] + k) < (count)row_length"; }

  void load() {
    std::vector<Stream> streams;
    for (std::size_t t = kFirstRead; t < work_.box.maps.size(); ++t) {
      const Stream& stream =
          streams.emplace_back(work_.declare(text_, t, work_.box.maps[t].offset));
      const std::string row = text_.offset("x", outer(t), stream.name);
      text_.line("const index {}_at = {} + {};", stream.name, row, along_row(t));
    }
    const bool has_ends = ragged_ || margin_ > 0;
    if (has_ends) {
      text_.line("if (!({})) {{", fits(margin_));
      text_.line("UNROLL for (int k = 0; k < {}; ++k) {{", cell_);
      for (std::size_t i = 0; i < streams.size(); ++i) {
        const std::size_t t = kFirstRead + i;
        const std::string at = fmt::format("{}_at + k * {}", streams[i].name, step_text(t));
        text_.line("{}_cell[iteration][k] = {} ? {} : {};", streams[i].name, has_element_k(),
                   streams[i].at(at, work_.itemsize(t)), zero_word(work_.itemsize(t)));
      }
      text_.close();
      text_.line("}} else {{");
    }
    for (std::size_t i = 0; i < streams.size(); ++i) {
      load_cell(text_, streams[i], streams[i].name + "_at", work_.itemsize(kFirstRead + i),
                spreads_[i], {0, cell_}, streams[i].name + "_cell[iteration]");
    }
    if (has_ends) text_.close();
  }

  void store(const Stream& out) {
    const int itemsize = work_.program.written();
    compute_cell(text_, work_.program, cell_, "[iteration]");
    if (ragged_) text_.line("if ({}) {{", fits(0));
    store_cell(text_, out, "out_at[iteration]", itemsize, cell_, "results");
    if (!ragged_) return;
    text_.line("}} else {{");
    text_.line("UNROLL for (int k = 0; k < {}; ++k) {{", cell_);
    text_.line("if ({}) {} = results[k];", has_element_k(),
               out.at(fmt::format("out_at[iteration] + k * {}", itemsize), itemsize));
    text_.close();
    text_.close();
  }

  const Work& work_;
  Index cell_;
  int iterations_;
  Index length_;
  Index written_;  // The bytes of a cell.
  RoutineText text_;
  Index head_;  // The most elements by which a row's first cell begins before it.
  bool ragged_;
  std::vector<Spread> spreads_;
  Index margin_ = 0;  // The elements that a load may take beyond either end of its cell.
};

}  // namespace

Routine rows_kernel(const Work& work, Index cell, int iterations) {
  return RowsPrinter(work, cell, iterations).print();
}

}  // namespace plica::gpu
