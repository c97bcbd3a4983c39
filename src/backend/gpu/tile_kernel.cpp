#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "backend/gpu/families.h"
#include "backend/gpu/tuning.h"
#include "backend/gpu/words.h"
#include "base/checked.h"
#include "base/shapes.h"
#include "base/text.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// Local memory has 32 banks of 4 bytes, and work-items that meet in one take turns.
constexpr Index kBankBytes = 4;
constexpr Index kAllBanksBytes = 128;
// Each element of a cell takes an access to local memory, and longer cells crowd its banks.
constexpr Index kLongestCell = 4;

// The order in which a group visits the tile's elements in one track.
struct Walk {
  std::size_t track;
  Axes axes;                 // The fastest first.
  Index size = 1;            // In elements.
  std::size_t run_axes = 0;  // The first axes, whose elements are adjacent in memory.
  Index run = 1;             // In elements.
  Index word = 0;            // The bytes of one access.
  Index origin = 0;          // The offset of the first tile's first element in this order.
  Strides pitches = {};      // In bytes of local memory, for each axis of the box.
  Index period = 0;          // Local memory skips a bank after this many bytes.
};

class TilePrinter {
 public:
  TilePrinter(const Work& work, const std::vector<std::size_t>& staged)
      : work_(work),
        box_(work.box),
        tile_(choose_tile(work, staged,
                          std::min(tuning().tile_bytes, work.setting.hardware.local_bytes / 2))),
        group_size_(group_size_for(work.setting)),
        text_(group_size_, largest_number(box_)),
        written_(walk_of(kDestination, kLongestCell * work.program.written())),
        cell_(written_.word / work.program.written()) {
    for (const std::size_t track : staged) {
      Walk& walk = staged_.emplace_back(walk_of(track, kWidestWord));
      // Neighbouring work-items then read from neighbouring banks.
      const Index step = written_.axes.empty() ? 0 : walk.pitches[written_.axes[0]] * cell_;
      walk.period = std::lcm(std::max<Index>(step, 1), kWidestWord);
      while (walk.period < kAllBanksBytes) walk.period *= 2;
    }
  }

  Launch print() {
    const Index groups = find_tile();
    for (const Walk& walk : staged_) stage(walk);
    text_.line("BARRIER();");
    write();
    return text_.finish(groups, fmt::format("tiles of {} in local memory, words of {} B to {} B",
                                            to_string(tile_), staged_[0].word, written_.word));
  }

 private:
  bool is_whole(Index axis) const {
    return box_.sizes[axis] <= kShortAxis && tile_[axis] == box_.sizes[axis];
  }
  bool may_overhang(Index axis) const { return tile_[axis] > 1 && !is_whole(axis); }
  bool goes_back(const Walk& walk, Index axis) const {
    return box_.tracks[walk.track].strides[axis] < 0;
  }

  Walk walk_of(std::size_t track, Index widest) const {
    const Index itemsize = work_.itemsize(track);
    Strides others = box_.tracks[track].strides;
    Walk walk{track, {}};
    walk.pitches = Strides(tile_.size(), 0);
    Index start = 0;
    Index overhang = 0;
    for (const Index axis : axes_by_stride(box_, track)) {
      if (tile_[axis] == 1) continue;
      const Index stride = std::abs(others[axis]);
      if (goes_back(walk, axis)) start -= (tile_[axis] - 1) * stride;
      const bool open =
          walk.run_axes == walk.axes.size() && (walk.axes.empty() || is_whole(walk.axes.back()));
      if (open && stride == walk.run * itemsize) {
        ++walk.run_axes;
        walk.run *= tile_[axis];
        overhang = box_.sizes[axis] * stride;
        others[axis] = 0;
      }
      walk.axes.push_back(axis);
      walk.pitches[axis] = walk.size * itemsize;
      walk.size *= tile_[axis];
    }
    walk.origin = box_.tracks[track].offset + start;
    walk.word = alignment(std::min(widest, kWidestWord),
                          {walk.run * itemsize, overhang, work_.start(track) + start}, others);
    return walk;
  }

  // Declares where this group's tile is, and how much of each axis is left there.
  Index find_tile() {
    Shape counts;
    std::vector<Strides> steps(box_.tracks.size());
    Axes moving;
    for (Index axis = 0; axis < std::ssize(tile_); ++axis) {
      if (is_whole(axis)) continue;
      moving.push_back(axis);
      counts.push_back(ceil_div(box_.sizes[axis], tile_[axis]));
      for (std::size_t t = 0; t < steps.size(); ++t) {
        steps[t].push_back(counts.back() > 1 ? box_.tracks[t].strides[axis] * tile_[axis] : 0);
      }
    }
    text_.line("const count item = ITEM % {};", group_size_);
    text_.line("count group = GROUP;");
    text_.unflatten("group", counts, "g");
    for (std::size_t i = 0; i < moving.size(); ++i) {
      const Index axis = moving[i];
      if (!may_overhang(axis)) continue;
      text_.line("const index left{} = {} - g{} * {};", axis,
                 text_.number(fmt::format("size{}", axis), box_.sizes[axis]), i, tile_[axis]);
    }
    for (std::size_t t = 0; t < steps.size(); ++t) {
      text_.line("const index {}_tile = {};", stream_name(t),
                 text_.offset("g", steps[t], stream_name(t)));
    }
    return product(counts);
  }

  // The coordinate along `axis` of the element that is number `element` in the walk.
  std::string coordinate(const Walk& walk, Index axis, const std::string& element) const {
    return fmt::format("(index)({} / {} % {})", element,
                       walk.pitches[axis] / work_.itemsize(walk.track), tile_[axis]);
  }

  // Opens the loop over a work-item's words, in which `e` numbers a word's first element, and the
  // block for those that lie within the box.
  void open_words(const Walk& walk) {
    const Index per_word = walk.word / work_.itemsize(walk.track);
    text_.line("UNROLL for (int turn = 0; turn < {}; ++turn) {{", turns_of(walk));
    text_.line("const count e = (item + turn * {}) * {};", group_size_, per_word);
    std::string inside = fmt::format("e < {}", walk.size);
    for (const Index axis : walk.axes) {
      text_.line("const index c{} = {};", axis, coordinate(walk, axis, "e"));
      if (!may_overhang(axis)) continue;
      inside += goes_back(walk, axis)
                    ? fmt::format(" && {} - c{} < left{}", tile_[axis] - 1, axis, axis)
                    : fmt::format(" && c{0} < left{0}", axis);
    }
    text_.line("if ({}) {{", inside);
  }

  void close_words() {
    text_.close();
    text_.close();
  }

  Index turns_of(const Walk& walk) const {
    return ceil_div(walk.size * work_.itemsize(walk.track) / walk.word, group_size_);
  }

  std::string offset_in(const Walk& walk) {
    const std::string name = stream_name(walk.track);
    std::string sum =
        fmt::format("{}_tile + (index)(e % {}) * {}", name, walk.run, work_.itemsize(walk.track));
    for (std::size_t i = walk.run_axes; i < walk.axes.size(); ++i) {
      const Index axis = walk.axes[i];
      const Index stride = std::abs(box_.tracks[walk.track].strides[axis]);
      sum +=
          fmt::format(" + c{} * {}", axis, text_.number(fmt::format("{}_c{}", name, axis), stride));
    }
    return sum;
  }

  Index unit_of(const Walk& walk) const {
    return std::max<Index>(kBankBytes, work_.itemsize(walk.track));
  }

  // The place in local memory of the byte that would be at `dense` without the skipped banks.
  std::string local_place(const Walk& walk, const std::string& dense) {
    const std::string at = text_.variable("count", dense);
    return text_.variable("count",
                          fmt::format("{0} + {0} / {1} * {2}", at, walk.period, unit_of(walk)));
  }

  std::string local_word(const Walk& walk, const std::string& place, Index shift,
                         Index bytes) const {
    return fmt::format("*(LOCAL {}*)((LOCAL u8*){}_local + {} + {})", bits_type(bytes),
                       stream_name(walk.track), place, shift);
  }

  void stage(const Walk& walk) {
    const Stream stream = work_.declare(text_, walk.track, walk.origin);
    const Index itemsize = work_.itemsize(walk.track);
    const Index unit = unit_of(walk);
    const Index bytes = walk.size * itemsize;
    text_.line("SHARED {} {}_local[{}];", bits_type(unit), stream.name,
               ceil_div(bytes, unit) + bytes / walk.period);
    text_.line("{} {}_words[{}];", bits_type(walk.word), stream.name, turns_of(walk));
    open_words(walk);
    text_.line("{}_words[turn] = {};", stream.name, stream.at(offset_in(walk), walk.word));
    close_words();

    open_words(walk);
    const std::string place = local_place(walk, fmt::format("e * {}", itemsize));
    const Index piece = std::min(unit, walk.word);
    for (Index i = 0; i < walk.word / piece; ++i) {
      text_.line("{} = {};", local_word(walk, place, i * piece, piece),
                 piece_of(stream.name + "_words[turn]", walk.word, piece, i));
    }
    close_words();
  }

  // Whether a cell stays on the destination's first axis, so that its elements are evenly spaced.
  bool is_straight() const { return cell_ == 1 || tile_[written_.axes[0]] % cell_ == 0; }

  void read_staged(const Walk& walk, const std::string& values) {
    const Index itemsize = work_.itemsize(walk.track);
    std::string place;
    for (Index k = 0; k < cell_; ++k) {
      if (k == 0 || !is_straight()) {
        std::string dense = "0";
        for (const Index axis : walk.axes) {
          std::string along = coordinate(written_, axis, fmt::format("(e + {})", k));
          if (goes_back(walk, axis)) along = fmt::format("({} - {})", tile_[axis] - 1, along);
          dense += fmt::format(" + {} * {}", along, walk.pitches[axis]);
        }
        place = local_place(walk, dense);
      }
      Index shift = 0;
      if (k > 0 && is_straight()) {
        shift = (goes_back(walk, written_.axes[0]) ? -k : k) * walk.pitches[written_.axes[0]];
      }
      text_.line("{}[{}] = {};", values, k, local_word(walk, place, shift, itemsize));
    }
  }

  void read_directly(std::size_t track, const std::string& values) {
    const Track& read = box_.tracks[track];
    const Stream stream = work_.declare(text_, track, read.offset);
    const int itemsize = work_.itemsize(track);
    for (const Index axis : written_.axes) {
      text_.number(fmt::format("{}_c{}", stream.name, axis), read.strides[axis]);
    }
    const auto offset_of = [&](Index k) {
      std::string sum = stream.name + "_tile";
      for (const Index axis : written_.axes) {
        sum += fmt::format(" + {} * {}_c{}", coordinate(written_, axis, fmt::format("(e + {})", k)),
                           stream.name, axis);
      }
      return sum;
    };
    if (cell_ == 1 || !is_straight()) {
      for (Index k = 0; k < cell_; ++k) {
        text_.line("{}[{}] = {};", values, k, stream.at(offset_of(k), itemsize));
      }
      return;
    }
    Strides others = read.strides;
    const Index stride = std::exchange(others[written_.axes[0]], 0);
    const Index lowest = work_.start(track) + std::min<Index>(stride, 0) * (cell_ - 1);
    const Index word = alignment(kWidestWord, {cell_ * itemsize, lowest}, others);
    load_cell(text_, stream, offset_of(0), itemsize, {stride, word}, cell_, values);
  }

  void write() {
    const Stream out = work_.declare(text_, kDestination, written_.origin);
    open_words(written_);
    for (std::size_t t = kFirstRead; t < box_.tracks.size(); ++t) {
      const std::string values = stream_name(t) + "_cell";
      text_.line("{} {}[{}];", bits_type(work_.itemsize(t)), values, cell_);
      const auto walk = std::ranges::find(staged_, t, &Walk::track);
      walk != staged_.end() ? read_staged(*walk, values) : read_directly(t, values);
    }
    store_cell(text_, out, offset_in(written_), work_.program, cell_, "");
    close_words();
  }

  const Work& work_;
  const Box& box_;
  Shape tile_;
  int group_size_;
  KernelText text_;
  Walk written_;
  Index cell_;
  std::vector<Walk> staged_;
};

}  // namespace

Launch tile_kernel(const Work& work, const std::vector<std::size_t>& staged) {
  return TilePrinter(work, staged).print();
}

}  // namespace plica::gpu
