// Writing a kernel line by line, along with its arguments.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "backend/gpu/launch.h"

namespace plica::gpu {

// Memory that a kernel reads or writes.
struct Stream {
  std::string name;
  bool constant;

  // The word of `bytes` at an offset.
  std::string at(const std::string& offset, Index bytes) const;
};

// Sizes and strides become arguments, so that other shapes give the same text. In the text, `index`
// is a signed integer and `count` an unsigned one, wide enough for `largest`.
class KernelText {
 public:
  KernelText(int group_size, Index largest);

  // Its offsets count from byte `origin` of the slot.
  Stream input(std::string name, const plan::Read& read, Index origin);
  Stream output(int slot, Index origin);
  std::string number(const std::string& name, Index value);

  // Declares `remainder`, and leaves the quotient in the `count` called `dividend`. It multiplies.
  void divide(const std::string& dividend, Index divisor, const std::string& remainder);
  // Declares `prefix`0, `prefix`1, ... as the index whose row-major number is in `flat`.
  void unflatten(const std::string& flat, const Shape& sizes, const std::string& prefix);
  // Gives each work-item one index `x0`, `x1`, ... of a shape, and returns how many groups that
  // takes.
  Index one_item_each(const Shape& sizes);
  // The sum of those times the strides, which become arguments called after `name`.
  std::string offset(const std::string& prefix, const Strides& strides, const std::string& name);

  // Adds a function before the kernel, unless it is there.
  void define(const std::string& function);
  // Declares a constant with a new name, and returns that.
  std::string variable(const std::string& type, const std::string& value);

  // A line that ends with a brace opens a block, and one that begins with a brace closes it.
  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    add_line(fmt::format(text, std::forward<Args>(args)...));
  }
  void close() { add_line("}"); }

  Launch finish(Index groups, std::string summary);

 private:
  void add_line(const std::string& text);
  void add_parameter(std::string declaration, Argument argument);
  Stream buffer(std::string name, const char* qualifier, int slot, Index origin);

  int group_size_;
  int index_bytes_;
  std::vector<std::string> parameters_;
  std::vector<Argument> arguments_;
  std::string functions_;
  std::string opening_;
  std::string body_;
  int depth_ = 1;
  int variables_ = 0;
  int numbers_ = 0;
};

// The largest number that visiting the box takes: its volume, or the span of a track.
Index largest_number(const Box& box);

}  // namespace plica::gpu
