#include "display/svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/checked.h"
#include "base/fail.h"
#include "base/shapes.h"

namespace plica {
namespace {

// In pixels.
constexpr Index kCellHeight = 26;
constexpr Index kLetterWidth = 8;
constexpr Index kGap = 8;
constexpr Index kTitleHeight = 24;
constexpr Index kMargin = 12;

constexpr Index kLongestRow = 32;

// Equal cells have equal colours, which run from red to violet over the source.
std::string colour_at(double share) {
  const auto channel = [&](double peak) {
    const double distance = std::abs(share * 5 - peak);
    return static_cast<int>(165 + 90 * std::clamp(2 - std::min(distance, 6 - distance), 0.0, 1.0));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(2), channel(4));
}

// The whole rows of a source that the result reads.
struct Strip {
  Range positions;
  Index row = 1;
  Index before = 0;  // The cells of earlier strips.
  std::set<Index> read;
};

class Painter {
 public:
  explicit Painter(const Drawing& drawing) : drawing_(drawing), strips_(drawing.sources.size()) {
    for (const auto& cell : drawing.cells) {
      if (cell) strips_[cell->source].read.insert(cell->position);
    }
    for (std::size_t i = 0; i < strips_.size(); ++i) lay_out(i);
  }

  std::string paint() {
    Index y = kMargin;
    for (std::size_t i = 0; i < strips_.size(); ++i) y = paint_source(i, y) + kMargin;
    const bool is_beside = right_ < 480;
    paint_result(is_beside && !strips_.empty() ? right_ + 3 * kMargin : kMargin,
                 is_beside ? kMargin : y);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="monospace" font-size="13"><rect width="{0}" height="{1}" fill="white"/>)"
        "\n{2}</svg>\n",
        right_ + kMargin, bottom_ + kMargin, body_);
  }

 private:
  void lay_out(std::size_t source) {
    Strip& strip = strips_[source];
    const Range read{*strip.read.begin(), *strip.read.rbegin()};
    if (read.size() >= kMostDrawn - total_) {
      fail(
          "to_svg: it reads from position {} to {}, and at most {} cells are drawn; try smaller "
          "sizes",
          read.begin, read.end, kMostDrawn);
    }
    const Index row = drawing_.sources[source].row_length;
    const bool has_rows = row > 0 && row <= kLongestRow;
    const Index begin = read.begin < kLongestRow && read.begin >= 0 ? 0 : read.begin;
    strip.row = has_rows ? row : kLongestRow / 2;
    strip.positions = {begin - floor_mod(begin, strip.row), checked_add("to_svg", read.end, 1)};
    strip.before = std::exchange(total_, total_ + strip.positions.size());
    for (const Index end : {strip.positions.begin, read.end}) {
      cell_width_ = std::max(cell_width_, kLetterWidth * (std::ssize(label({source, end})) + 1));
    }
  }

  std::string letters(std::size_t source) const {
    return strips_.size() == 1 ? ""
                               : std::string(source / 26 + 1, static_cast<char>('a' + source % 26));
  }
  std::string label(Drawing::Cell cell) const {
    return letters(cell.source) + std::to_string(cell.position);
  }

  void title(Index x, Index y, const std::string& text) {
    body_ += fmt::format("<text x=\"{}\" y=\"{}\">{}</text>\n", x, y + 13, text);
    right_ = std::max(right_, x + kLetterWidth * std::ssize(text));
    bottom_ = std::max(bottom_, y + kTitleHeight);
  }

  void paint_cell(Index x, Index y, const std::optional<Drawing::Cell>& cell) {
    const Strip* const strip = cell ? &strips_[cell->source] : nullptr;
    const bool is_read = cell && strip->read.contains(cell->position);
    const std::string fill = !cell ? "#e4e4e4"
                             : !is_read
                                 ? "white"
                                 : colour_at(static_cast<double>(strip->before + cell->position -
                                                                 strip->positions.begin) /
                                             static_cast<double>(total_));
    body_ += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}" stroke="#777"/>)"
                         R"(<text x="{}" y="{}" text-anchor="middle" fill="{}">{}</text>)"
                         "\n",
                         x, y, cell_width_, kCellHeight, fill, x + cell_width_ / 2, y + 18,
                         is_read ? "black" : "#999", cell ? label(*cell) : "·");
    right_ = std::max(right_, x + cell_width_);
    bottom_ = std::max(bottom_, y + kCellHeight);
  }

  Index paint_source(std::size_t source, Index top) {
    const Strip& strip = strips_[source];
    const std::string word = drawing_.sources[source].is_computed ? "computed" : "source";
    title(kMargin, top, strips_.size() == 1 ? word : word + " " + letters(source));
    for (Index i = 0; i < strip.positions.size(); ++i) {
      paint_cell(kMargin + i % strip.row * cell_width_,
                 top + kTitleHeight + i / strip.row * kCellHeight,
                 Drawing::Cell{source, strip.positions.begin + i});
    }
    return bottom_;
  }

  // From the last axis on, axes run across and down in turn, with ever wider gaps.
  void paint_result(Index left, Index top) {
    const Shape& shape = drawing_.shape;
    title(left, top, "result " + to_string(shape));
    for (Index i = 0; i < std::ssize(drawing_.cells); ++i) {
      const Indices index = unflatten(i, shape);
      Index place[] = {left, top + kTitleHeight};
      Index extent[] = {cell_width_, kCellHeight};
      for (Index k = 0; k < std::ssize(shape); ++k) {
        const Index axis = std::ssize(shape) - 1 - k;
        const Index gap = k / 2 * kGap;
        place[k % 2] += index[axis] * (extent[k % 2] + gap);
        extent[k % 2] = shape[axis] * (extent[k % 2] + gap) - gap;
      }
      paint_cell(place[0], place[1], drawing_.cells[i]);
    }
  }

  const Drawing& drawing_;
  std::vector<Strip> strips_;
  Index total_ = 0;
  Index cell_width_ = kCellHeight;
  Index right_ = 0;
  Index bottom_ = 0;
  std::string body_;
};

}  // namespace

std::string svg_of(const Drawing& drawing) { return Painter(drawing).paint(); }

}  // namespace plica
