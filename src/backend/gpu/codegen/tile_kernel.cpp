#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "backend/gpu/codegen/families.h"
#include "backend/gpu/codegen/tile_walk.h"
#include "backend/gpu/codegen/words.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::gpu {
namespace {

using plan::kDestination;
using plan::kFirstRead;

// Each element of a cell takes an access to local memory, and longer cells crowd its banks.
constexpr Index kLongestCell = 4;
// A work-item loads this many words before it stores them in local memory. Each takes a register
// however narrow it is, and there are 48 if five groups are to share a multiprocessor.
constexpr Index kWordsInFlight = 16;

struct Staged {
  Walk walk;
  Skips skips;
  std::string local;
};

// Where a work-item's first iteration is in local memory.
struct LocalPlace {
  std::string place;
  std::string within;  // Its bytes into the period, and
  Index least;         // their bounds over all work-items.
  Index most;
};

class TilePrinter {
 public:
  TilePrinter(const Work& work, const std::vector<std::size_t>& staged)
      : work_(work),
        box_(work.box),
        tile_(choose_tile(work, staged)),
        text_(work.setting, largest_number(box_)),
        written_(work, tile_, kDestination, kLongestCell * work.program.written()),
        cell_(written_.per_word()) {
    for (const std::size_t map : staged) {
      Walk walk(work, tile_, map, kWidestWord);
      const Skips skips = choose_skips(walk, written_);
      walk.limit_batch(kWordsInFlight);
      std::string local = text_.local(skips.place(walk.size * walk.itemsize - 1) + 1);
      staged_.push_back({std::move(walk), skips, std::move(local)});
    }
  }

  Routine print() {
    const Index groups = find_tile();
    for (const Staged& staged : staged_) stage(staged);
    text_.end_phase();
    find_tile();
    write();
    return text_.finish(groups, fmt::format("tiles of {} in local memory, words of {} B to {} B",
                                            to_string(tile_), staged_[0].walk.word, written_.word));
  }

 private:
  bool may_overhang(Index axis) const { return tile_[axis] > 1 && !is_whole(box_, tile_, axis); }

  // Declares where this group's tile is, and how much of each axis is left there.
  Index find_tile() {
    Axes moving;
    for (Index axis = 0; axis < std::ssize(tile_); ++axis) {
      if (!is_whole(box_, tile_, axis)) moving.push_back(axis);
    }
    Shape counts;
    for (const Index axis : moving) counts.push_back(ceil_div(box_.sizes[axis], tile_[axis]));
    text_.unflatten("group", counts, "g");
    std::vector<Strides> steps(box_.maps.size());
    for (std::size_t i = 0; i < moving.size(); ++i) {
      const Index axis = moving[i];
      for (std::size_t t = 0; t < steps.size(); ++t) {
        steps[t].push_back(counts[i] > 1 ? box_.maps[t].strides[axis] * tile_[axis] : 0);
      }
      if (!may_overhang(axis)) continue;
      text_.line("const int left{} = min({} - g{} * {}, (index){});", axis,
                 text_.number(fmt::format("size{}", axis), box_.sizes[axis]), i, tile_[axis],
                 tile_[axis]);
    }
    for (std::size_t t = 0; t < steps.size(); ++t) {
      text_.line("const index {}_tile = {};", stream_name(t),
                 text_.offset("g", steps[t], stream_name(t)));
    }
    return product(counts);
  }

  // The coordinate along `axis` of element `k` of the work-item's first word.
  static std::string coordinate(const Walk& walk, Index axis, Index k = 0) {
    if (walk.reach[axis] == 1) return "0";
    return fmt::format("(int)((e + {}) / {} % {})", k, walk.pitches[axis], walk.reach[axis]);
  }

  // Opens the block of the work-items that take part, in which `e` numbers the first element, and
  // in it a loop for each axis that has several batches. Compilers would merge unrolled ones.
  void open_walk(const Walk& walk) {
    text_.line("if (ITEM < {}) {{", walk.items);
    text_.line("const u32 e = ITEM * {};", walk.per_word());
    for (const Index axis : walk.axes) {
      if (walk.is_looped(axis)) {
        text_.line("#pragma unroll 1");
        text_.line("for (int b{0} = 0; b{0} < {1}; b{0} += {2}) {{", axis, tile_[axis],
                   walk.batch[axis]);
      }
      text_.line("const int c{} = {}{};", axis, coordinate(walk, axis),
                 walk.is_looped(axis) ? fmt::format(" + b{}", axis) : "");
    }
  }

  void close_walk(const Walk& walk) {
    for (const Index axis : walk.axes) {
      if (walk.is_looped(axis)) text_.close();
    }
    text_.close();
  }

  // Whether the word of that iteration lies within the tile and the box.
  std::string is_inside(const Walk& walk, const Indices& iteration) const {
    std::string inside = "1";
    for (const Index axis : walk.axes) {
      const bool limited = may_overhang(axis);
      if (limited && walk.backwards[axis]) {
        inside +=
            fmt::format(" && {} < left{} + c{}", tile_[axis] - 1 - iteration[axis], axis, axis);
      }
      if (limited && !walk.backwards[axis]) {
        inside += fmt::format(" && {} < left{} - c{}", iteration[axis], axis, axis);
      } else if (walk.last_batch(axis) + iteration[axis] + walk.reach[axis] > tile_[axis]) {
        inside += fmt::format(" && c{} < {}", axis, tile_[axis] - iteration[axis]);
      }
    }
    return inside;
  }

  // The bytes from one coordinate of the walk to the next in a map, which is the walk's own or is
  // read directly.
  std::string step(const Walk& walk, std::size_t map, Index axis) {
    const Index stride = box_.maps[map].strides[axis];
    if (map == walk.map && walk.pitches[axis] < walk.run) return std::to_string(std::abs(stride));
    return text_.number(fmt::format("{}_c{}", stream_name(map), axis),
                        walk.backwards[axis] ? -stride : stride);
  }

  // Declares the offset in `map` of element `k` of the work-item's first word.
  std::string first_offset(const Walk& walk, std::size_t map, Index k = 0) {
    std::string sum = stream_name(map) + "_tile";
    if (map == walk.map) sum += fmt::format(" + (index)(e % {} * {})", walk.run, walk.itemsize);
    for (const Index axis : walk.axes) {
      if (walk.is_looped(axis)) sum += fmt::format(" + b{} * {}", axis, step(walk, map, axis));
      if (map == walk.map && walk.pitches[axis] < walk.run) continue;
      sum += fmt::format(" + {} * {}", coordinate(walk, axis, k), step(walk, map, axis));
    }
    return text_.variable("index", sum);
  }

  std::string in_iteration(const Walk& walk, std::size_t map, const std::string& first,
                           const Indices& iteration) {
    std::string sum = "(i64)" + first;
    for (const Index axis : walk.axes) {
      if (iteration[axis] != 0)
        sum += fmt::format(" + (i64){} * {}", step(walk, map, axis), iteration[axis]);
    }
    return sum;
  }

  // `dense` is where the place would be without the skips, and `dense_of` gives the same by
  // work-item.
  template <class DenseOf>
  LocalPlace local_place(const Staged& staged, const std::string& dense, Index items,
                         DenseOf dense_of) {
    const auto [period, gap] = staged.skips;
    const std::string at = text_.variable("u32", dense);
    LocalPlace place{text_.variable("int", fmt::format("{0} + {0} / {1} * {2}", at, period, gap)),
                     fmt::format("{} % {}", at, period), period, 0};
    for (Index item = 0; item < items && gap > 0; ++item) {
      const Index within = dense_of(item) % period;
      place.least = std::min(place.least, within);
      place.most = std::max(place.most, within);
    }
    return place;
  }

  // The word that is `shift` further on, not counting the skips.
  static std::string local_word(const Staged& staged, const LocalPlace& first, Index shift,
                                Index bytes) {
    const auto [period, gap] = staged.skips;
    const Index skips_from = period - floor_mod(shift, period);
    std::string further =
        std::to_string(staged.skips.place(shift) + (first.least >= skips_from ? gap : 0));
    if (first.least < skips_from && first.most >= skips_from) {
      further += fmt::format(" + ({} >= {} ? {} : 0)", first.within, skips_from, gap);
    }
    return fmt::format("*(LOCAL {}*)({} + ({} + {}))", bits_type(bytes), staged.local, first.place,
                       further);
  }

  void stage(const Staged& staged) {
    const Walk& walk = staged.walk;
    const Stream stream = work_.declare(text_, walk.map, walk.origin);
    open_walk(walk);
    const std::string first = first_offset(walk, walk.map);
    text_.line("{} words[{}];", bits_type(walk.word), walk.iterations.size());
    for (std::size_t i = 0; i < walk.iterations.size(); ++i) {
      text_.line("if ({}) words[{}] = {};", is_inside(walk, walk.iterations[i]), i,
                 stream.at(in_iteration(walk, walk.map, first, walk.iterations[i]), walk.word));
    }
    std::string dense = fmt::format("e * {}", walk.itemsize);
    std::vector<Index> starts = {0};  // Of the batches.
    for (const Index axis : walk.axes) {
      if (!walk.is_looped(axis)) continue;
      const Index pitch = walk.pitches[axis] * walk.itemsize;
      dense += fmt::format(" + b{} * {}", axis, pitch);
      for (const Index start : std::vector(starts)) {
        for (Index b = walk.batch[axis]; b < tile_[axis]; b += walk.batch[axis])
          starts.push_back(start + b * pitch);
      }
    }
    const LocalPlace place =
        local_place(staged, dense, walk.items * std::ssize(starts),
                    [&](Index i) { return starts[i / walk.items] + i % walk.items * walk.word; });
    const Index piece = staged.skips.piece(walk.word);
    for (std::size_t i = 0; i < walk.iterations.size(); ++i) {
      Index shift = 0;
      for (const Index axis : walk.axes)
        shift += walk.iterations[i][axis] * walk.pitches[axis] * walk.itemsize;
      text_.line("if ({}) {{", is_inside(walk, walk.iterations[i]));
      for (Index j = 0; j < walk.word / piece; ++j) {
        text_.line("{} = {};", local_word(staged, place, shift + j * piece, piece),
                   piece_of(fmt::format("words[{}]", i), walk.word, piece, j));
      }
      text_.close();
    }
    close_walk(walk);
  }

  // Whether a cell stays on the destination's first axis, so that its elements are evenly spaced.
  bool is_straight() const { return cell_ == 1 || tile_[written_.axes[0]] % cell_ == 0; }

  // Prints the loads of one iteration's cell from a read.
  using Reader = std::function<void(const Indices& iteration)>;

  Reader staged_reader(const Staged& staged) {
    const Walk& walk = staged.walk;
    std::vector<LocalPlace> places;
    for (Index k = 0; k < (is_straight() ? 1 : cell_); ++k) {
      std::string dense = std::to_string(walk.dense(Indices(tile_.size(), 0)));
      for (const Index axis : walk.axes) {
        dense += fmt::format(" {} {} * {}", walk.backwards[axis] ? '-' : '+',
                             coordinate(written_, axis, k), walk.pitches[axis] * walk.itemsize);
      }
      places.push_back(local_place(staged, dense, written_.items, [&](Index item) {
        return walk.dense(written_.coordinates(item * cell_ + k));
      }));
    }
    return [this, &staged, &walk, places](Indices index) {
      for (Index k = 0; k < cell_; ++k) {
        if (k > 0 && is_straight()) ++index[written_.axes[0]];
        const Index shift = walk.dense(index) - walk.dense(Indices(index.size(), 0));
        text_.line("{}_cell[{}] = {};", stream_name(walk.map), k,
                   local_word(staged, places[is_straight() ? 0 : k], shift, walk.itemsize));
      }
    };
  }

  Reader direct_reader(std::size_t map) {
    const Stream stream = work_.declare(text_, map, box_.maps[map].offset);
    // A straight cell is loaded together, and any other element by element.
    const Index together = is_straight() ? cell_ : 1;
    std::vector<std::string> firsts;
    for (Index k = 0; k < cell_; k += together) firsts.push_back(first_offset(written_, map, k));
    Strides others = box_.maps[map].strides;
    const Index stride = together > 1 ? std::exchange(others[written_.axes[0]], 0) : 0;
    const int itemsize = work_.itemsize(map);
    const Spread spread{stride, work_.word(map, together * itemsize,
                                           std::min<Index>(stride, 0) * (together - 1), others)};
    return [=, this](const Indices& iteration) {
      for (Index k = 0; k < cell_; k += together) {
        load_cell(text_, stream, in_iteration(written_, map, firsts[k / together], iteration),
                  itemsize, spread, {k, k + together}, stream.name + "_cell");
      }
    };
  }

  void write() {
    const Stream out = work_.declare(text_, kDestination, written_.origin);
    open_walk(written_);
    const std::string first = first_offset(written_, kDestination);
    std::vector<Reader> readers;
    for (std::size_t t = kFirstRead; t < box_.maps.size(); ++t) {
      text_.line("{} {}_cell[{}];", bits_type(work_.itemsize(t)), stream_name(t), cell_);
      const auto staged =
          std::ranges::find(staged_, t, [](const Staged& each) { return each.walk.map; });
      readers.push_back(staged != staged_.end() ? staged_reader(*staged) : direct_reader(t));
    }
    for (const Indices& iteration : written_.iterations) {
      text_.line("if ({}) {{", is_inside(written_, iteration));
      for (const Reader& read : readers) read(iteration);
      compute_cell(text_, work_.program, cell_, "");
      store_cell(text_, out, in_iteration(written_, kDestination, first, iteration),
                 work_.program.written(), cell_, "results");
      text_.close();
    }
    close_walk(written_);
  }

  const Work& work_;
  const Box& box_;
  Shape tile_;
  RoutineText text_;
  Walk written_;
  Index cell_;
  std::vector<Staged> staged_;
};

}  // namespace

Routine tile_kernel(const Work& work, const std::vector<std::size_t>& staged) {
  return TilePrinter(work, staged).print();
}

}  // namespace plica::gpu
