// Arranges the text of the elements in brackets and lines, as NumPy does.
#include <plica/format.h>
#include <plica/tensor.h>

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "base/shapes.h"
#include "display/number_text.h"
#include "graph/source.h"

namespace plica {
namespace {

constexpr Index kMostElements = 1000;
constexpr Index kEdgeItems = 3;
constexpr Index kMostEnds = 1296;  // Those of four long axes.
constexpr Index kShortSummary = 100;
constexpr std::size_t kLineWidth = 75;

// How many indices of each axis a summary shows. The ends of every axis are NumPy's choice. Where
// those are still too many, the outer axes keep just their first and last index, or only the first.
Shape summary_shape(Shape shape) {
  for (Index& size : shape) size = std::min(size, 2 * kEdgeItems);
  if (product(shape) <= kMostEnds) return shape;
  for (const Index kept : {2, 1}) {
    for (std::size_t axis = 0; axis < shape.size() && product(shape) > kShortSummary; ++axis)
      shape[axis] = std::min(shape[axis], kept);
  }
  return shape;
}

// How many of an axis's shown indices stand before the dots.
Index head_of(Index shown) { return (shown + 1) / 2; }

Tensor summary_of(Tensor tensor) {
  const Shape shown = summary_shape(tensor.shape());
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.dim(axis) == shown[axis]) continue;
    std::vector<Subscript> head(axis, Slice{});
    std::vector<Subscript> tail = head;
    head.emplace_back(Slice{.stop = head_of(shown[axis])});
    tail.emplace_back(Slice{.start = -shown[axis] / 2});
    tensor = shown[axis] == 1 ? tensor.index(head)
                              : concat({tensor.index(head), tensor.index(tail)}, axis);
  }
  return tensor;
}

// How the nested brackets sit in their line.
struct Style {
  std::string_view prefix;
  std::string_view separator;
  std::size_t suffix;  // Room to leave at the end of each line.
};

class Printer {
 public:
  Printer(const Tensor& tensor, const Tensor& shown, Style style)
      : shape_(tensor.shape()),
        shown_(shown.shape()),
        words_(element_texts(shown)),
        style_(style),
        text_(style.prefix) {}

  std::string print() {
    if (shape_.empty()) return text_ + words_[0];
    add_block(0);
    return text_;
  }

 private:
  void add_block(std::size_t axis) {
    text_ += '[';
    for (Index i = 0; i < shown_[axis]; ++i) {
      if (axis + 1 == shape_.size()) {
        add_word(axis, words_[next_++]);
      } else {
        add_word(axis, "");
        add_block(axis + 1);
      }
      if (i + 1 == head_of(shown_[axis]) && shown_[axis] < shape_[axis]) add_word(axis, "...");
    }
    text_ += ']';
  }

  void add_word(std::size_t axis, const std::string& word) {
    const std::size_t rank = shape_.size();
    if (text_.back() != '[') {
      text_ += style_.separator;
      const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
      if (axis + 1 == rank && column + 1 + word.size() + rank + style_.suffix <= kLineWidth) {
        text_ += ' ';
      } else {
        text_.resize(text_.find_last_not_of(' ') + 1);
        text_.append(shown_[axis] == 1 ? 1 : std::max<std::size_t>(rank - axis - 1, 1), '\n');
        text_.append(style_.prefix.size() + axis + 1, ' ');
      }
    }
    text_ += word;
  }

  Shape shape_;
  Shape shown_;
  std::vector<std::string> words_;
  Style style_;
  std::size_t next_ = 0;
  std::string text_;
};

std::string print(const Tensor& tensor, Style style) {
  Internals::handle("print", tensor);
  if (tensor.size() == 0) return fmt::format("{}[]", style.prefix);
  return Printer(tensor, (tensor.size() > kMostElements ? summary_of(tensor) : tensor).cpu(), style)
      .print();
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  const std::string text = print(tensor, {"", "", 0});
  return text.ends_with('.') ? text + '0' : text;  // A lone float.
}

std::string detail::repr(const Tensor& tensor) {
  const bool shape_shows = tensor.size() > 0 && tensor.size() <= kMostElements;
  return fmt::format(
      "{}, {}dtype={}{})", print(tensor, {"Tensor(", ",", 1}),
      shape_shows ? "" : fmt::format("shape={}, ", to_string(tensor.shape())), name(tensor.dtype()),
      tensor.device() == Device() ? "" : fmt::format(", device='{}'", tensor.device().name()));
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name(dtype); }
std::ostream& operator<<(std::ostream& stream, const Device& device) {
  return stream << device.name();
}
std::ostream& operator<<(std::ostream& stream, const Scalar& number) {
  return stream << to_string(number);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace plica
