// Arranges the text of the elements in brackets and lines, as NumPy does.
#include <plica/tensor.h>

#include <ostream>

#include "base/shapes.h"
#include "tensor/number_text.h"
#include "tensor/source.h"

namespace plica {
namespace {

constexpr Index kMostElements = 1000;
constexpr Index kEdgeItems = 3;
constexpr std::size_t kLineWidth = 75;

// Keeps the two ends of every long axis.
Tensor corners_of(Tensor tensor) {
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.dim(axis) <= 2 * kEdgeItems) continue;
    std::vector<Subscript> head(axis, Slice{});
    std::vector<Subscript> tail = head;
    head.emplace_back(Slice{.stop = kEdgeItems});
    tail.emplace_back(Slice{.start = -kEdgeItems});
    tensor = concat({tensor.index(head), tensor.index(tail)}, axis);
  }
  return tensor;
}

class Printer {
 public:
  Printer(const Tensor& tensor, const Tensor& shown)
      : shape_(tensor.shape()), shown_(shown.shape()), words_(element_texts(shown)) {}

  std::string print() {
    if (shape_.empty()) return words_[0];
    add_block(0);
    return text_;
  }

 private:
  void add_block(std::size_t axis) {
    text_ += '[';
    for (Index i = 0; i < shown_[axis]; ++i) {
      if (i == kEdgeItems && shown_[axis] < shape_[axis]) add_word(axis, "...");
      if (axis + 1 == shape_.size()) {
        add_word(axis, words_[next_++]);
      } else {
        add_word(axis, "");
        add_block(axis + 1);
      }
    }
    text_ += ']';
  }

  void add_word(std::size_t axis, const std::string& word) {
    const std::size_t rank = shape_.size();
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (text_.back() != '[') {
      if (axis + 1 == rank && column + 1 + word.size() + rank <= kLineWidth) {
        text_ += ' ';
      } else {
        text_.resize(text_.find_last_not_of(' ') + 1);
        text_.append(std::max<std::size_t>(rank - axis - 1, 1), '\n').append(axis + 1, ' ');
      }
    }
    text_ += word;
  }

  Shape shape_;
  Shape shown_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  Internals::claim("print", tensor);
  if (tensor.size() == 0) return "[]";
  return Printer(tensor, tensor.size() > kMostElements ? corners_of(tensor) : tensor).print();
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace plica
