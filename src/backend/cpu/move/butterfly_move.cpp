// Finds a cell whose source and destination each consist of a few windows of one vector, and works
// out the permutations that take the one kind to the other.
//
// With n ways, a vector has n slots. Each window of the source has one grain, which fits a slot,
// for each window of the destination, so the cell is a transpose of grains. What a grain is, and
// where its bytes lie within a window, is up to the first and the last permutation.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <tuple>

#include "backend/cpu/move/move_builders.h"
#include "base/checked.h"
#include "base/shapes.h"

namespace plica::cpu {
namespace {

constexpr Index kWindow = Butterfly::kWindow;
// Finding the cell takes microseconds, which fewer bytes would not earn back.
constexpr Index kFewestBytes = 512;
// Brings the count of a cell's loads, permutations and stores to the scale of the other kernels,
// as measured on Zen 5.
constexpr double kCostOfWork = 0.45;

Index stages_for(Index ways) { return std::max(std::countr_zero<std::uint64_t>(ways), 1); }

struct Cell {
  Index ways = 1;
  Shape grain;
  std::array<Shape, 2> grains;  // How many of them the window of each side has, along each axis.
  double cost_per_byte = std::numeric_limits<double>::infinity();

  Index width(std::size_t axis) const {
    return grain[axis] * grains[kTo][axis] * grains[kFrom][axis];
  }
};

class CellSearch {
 public:
  CellSearch(const Box& box, Index element) : box_(box), element_(element) {
    for (std::size_t axis = box.sizes.size(); axis-- > 0;) {
      for (const std::size_t side : {kTo, kFrom}) {
        if (stride(side, axis) + element <= kWindow) near_.push_back({side, axis});
      }
    }
    std::ranges::sort(near_, {}, [&](Direction d) {
      return std::tuple(stride(d.side, d.axis), -static_cast<Index>(d.axis), d.side);
    });
  }

  // The grain grows through the axes that are near on both sides.
  Cell best() {
    const Shape ones(box_.sizes.size(), 1);
    Cell cell{1, ones, {ones, ones}};
    try_ways(cell);
    for (std::size_t axis = ones.size(); axis-- > 0;) {
      while (cell.grain[axis] < box_.sizes[axis] && has_room(cell.grain, axis)) {
        ++cell.grain[axis];
        try_ways(cell);
      }
    }
    return best_;
  }

 private:
  struct Direction {
    std::size_t side;
    std::size_t axis;
  };

  Index stride(std::size_t side, std::size_t axis) const {
    return std::abs(box_.maps[side].strides[axis]);
  }
  Index span(std::size_t side, const Shape& widths) const {
    Index bytes = element_;
    for (std::size_t i = 0; i < widths.size(); ++i) bytes += (widths[i] - 1) * stride(side, i);
    return bytes;
  }
  bool has_room(const Shape& grain, std::size_t axis) const {
    return span(kTo, grain) + stride(kTo, axis) <= kWindow &&
           span(kFrom, grain) + stride(kFrom, axis) <= kWindow;
  }

  void try_ways(Cell& cell) {
    const Index bytes = product(cell.grain) * element_;
    for (cell.ways = 1; cell.ways <= Butterfly::kMostWays && cell.ways * bytes <= kWindow;
         cell.ways *= 2) {
      widen(cell);
      double cells = 1;
      for (std::size_t i = 0; i < box_.sizes.size(); ++i)
        cells *= static_cast<double>(ceil_div(box_.sizes[i], cell.width(i)));
      const Index work = 4 + 2 * cell.ways * stages_for(cell.ways) + 3 * product(cell.grains[kTo]) +
                         4 * product(cell.grains[kFrom]);
      cell.cost_per_byte = kCostOfWork * cells * static_cast<double>(work) /
                           static_cast<double>(box_.volume() * element_);
      if (cell.cost_per_byte <= best_.cost_per_byte) best_ = cell;
    }
  }

  // Fills both windows with grains. An axis goes to the side on which it is nearer.
  void widen(Cell& cell) const {
    std::array<Index, 2> slots = {cell.ways, cell.ways};
    std::array<Index, 2> room = {kWindow - span(kTo, cell.grain),
                                 kWindow - span(kFrom, cell.grain)};
    for (Shape& counts : cell.grains) std::ranges::fill(counts, 1);
    for (const auto [side, axis] : near_) {
      if (cell.grains[1 - side][axis] > 1) continue;
      const Index size = box_.sizes[axis];
      const Index grain = cell.grain[axis];
      const Index step = stride(side, axis) * grain;
      Index count = std::min({slots[side], size / grain, step > 0 ? 1 + room[side] / step : size});
      // No more than it takes to cover the axis in as many cells.
      count = ceil_div(size, ceil_div(size, count * grain) * grain);
      cell.grains[side][axis] = count;
      slots[side] /= count;
      room[side] -= (count - 1) * step;
    }
  }

  const Box& box_;
  Index element_;
  SmallVector<Direction, 16> near_;  // Those along which a window can hold two elements.
  Cell best_;
};

// The offsets of a block of `counts` items, each of which is `unit` elements.
std::vector<Index> offsets_of(const Shape& counts, const Shape& unit, const Strides& strides) {
  std::vector<Index> offsets = {0};
  for (std::size_t i = counts.size(); i-- > 0;) add_axis(offsets, counts[i], unit[i] * strides[i]);
  return offsets;
}

// Where in the window of one side each byte of each slot lies.
struct Window {
  std::array<std::uint8_t, kWindow> places = {};
  std::uint64_t used_slots = 0;  // By byte.
  std::uint64_t used_places = 0;
  Index start = 0;  // From the window's first element.
};

Window window_of(const Cell& cell, const Strides& strides, std::size_t side, Index element) {
  const std::vector<Index> grains = offsets_of(cell.grains[side], cell.grain, strides);
  const std::vector<Index> elements = offsets_of(cell.grain, Shape(strides.size(), 1), strides);
  Window window{.start = std::ranges::min(grains) + std::ranges::min(elements)};
  for (Index slot = 0; slot < std::ssize(grains); ++slot) {
    Index byte = slot * kWindow / cell.ways;
    for (const Index offset : elements) {
      for (Index k = 0; k < element; ++k, ++byte) {
        const Index place = grains[slot] + offset + k - window.start;
        window.places[byte] = static_cast<std::uint8_t>(place);
        window.used_slots |= std::uint64_t{1} << byte;
        window.used_places |= std::uint64_t{1} << place;
      }
    }
  }
  return window;
}

// A stage exchanges one bit of the vector's number with that bit of the slot's.
Butterfly butterfly_between(const Window& from, const Window& to, Index ways) {
  Butterfly butterfly{.ways = ways, .loaded = from.used_places, .stored = to.used_places};
  const Index stages = stages_for(ways);
  for (Index stage = 0; stage < stages; ++stage) {
    const Index bit = (kWindow / ways) << stage;  // Of the byte's number.
    const bool is_last = stage + 1 == stages;
    for (const Index half : {0, 1}) {
      auto& indices = butterfly.indices.emplace_back();
      for (Index byte = 0; byte < kWindow; ++byte) {
        if (is_last && (to.used_slots >> byte & 1) == 0) continue;
        const Index taken = ((byte & ~bit) | half * bit) % kWindow;
        indices[is_last ? to.places[byte] : byte] = static_cast<std::uint8_t>(
            (stage == 0 ? from.places[taken] : taken) + ((byte & bit) != 0 ? kWindow : 0));
      }
    }
  }
  return butterfly;
}

// The cells that may load whole windows: those that end before a byte that the move needs, if the
// windows leave no gaps that could hold an unmapped page.
Range loading_whole_windows(const Move& move) {
  const std::vector<Offsets>& table = move.offset_table;
  const Index excess = std::countl_zero(move.butterfly.loaded);
  if (excess == 0) return {0, std::ssize(table)};
  const Index step = table.size() > 1 ? table[1].from - table[0].from : 0;
  for (std::size_t i = 1; i < table.size(); ++i) {
    const Index next = table[i].from - table[i - 1].from;
    if (std::abs(next) > Butterfly::kMostWays * kWindow || (next < 0) != (step < 0)) return {};
  }
  const Index highest = std::max(table.front().from, table.back().from);
  const auto is_outer = [&](Offsets cell) { return cell.from + excess > highest; };
  const Index outer = std::ranges::count_if(table, is_outer);
  return step < 0 ? Range{outer, std::ssize(table)} : Range{0, std::ssize(table) - outer};
}

// The cells that may store whole windows: those whose excess a later window writes over. No source
// lies there, as a copy never runs in place.
Range storing_whole_windows(const Move& move) {
  const std::vector<Offsets>& table = move.offset_table;
  const Index length = std::countr_one(move.butterfly.stored);
  if (length == kWindow) return {0, std::ssize(table)};
  if (std::popcount(move.butterfly.stored) != length) return {};
  for (Index k = 0; k < std::ssize(move.to_rows); ++k) {
    if (move.to_rows[k] != move.to_rows[0] + k * length) return {};
  }
  for (std::size_t i = 1; i < table.size(); ++i) {
    const Index next = table[i].to - table[i - 1].to;
    if (next <= 0 || next > move.cell_bytes) return {};
  }
  const auto is_inner = [&](Offsets cell) { return cell.to + kWindow - length <= table.back().to; };
  return {0, std::ranges::count_if(table, is_inner)};
}

}  // namespace

std::optional<Move> butterfly_move(const Box& box, Index element, double cost_to_beat) {
  if (2 * element > kWindow || box.volume() * element < kFewestBytes) return std::nullopt;
  const Cell cell = CellSearch(box, element).best();
  if (cell.cost_per_byte >= cost_to_beat) return std::nullopt;
  Shape widths;
  for (std::size_t i = 0; i < box.sizes.size(); ++i) widths.push_back(cell.width(i));

  Move move = move_over(Family::kButterfly, box, widths, element);
  move.cell_cost = cell.cost_per_byte * static_cast<double>(move.cell_bytes);
  move.purpose = purpose_of(box, element);
  std::array<Window, 2> windows;
  for (const std::size_t side : {kTo, kFrom}) {
    const Strides& strides = box.maps[side].strides;
    windows[side] = window_of(cell, strides, side, element);
    std::vector<Index>& rows = side == kTo ? move.to_rows : move.from_rows;
    rows = offsets_of(cell.grains[1 - side], cell.grain, strides);
    for (Index& row : rows) row += windows[side].start;
  }
  move.butterfly = butterfly_between(windows[kFrom], windows[kTo], cell.ways);
  const Range loading = loading_whole_windows(move);
  const Index end = std::min(loading.end, storing_whole_windows(move).end);
  if (loading.begin < end) move.butterfly.unmasked = {loading.begin, end};
  return move;
}

}  // namespace plica::cpu
