#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace plica::gpu {

// Source code that indents itself.
class Lines {
 public:
  // A line that ends with a brace opens a block, and one that begins with a brace closes it.
  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    add(fmt::format(text, std::forward<Args>(args)...));
  }
  void close() { add("}"); }

 protected:
  void add(std::string_view text) {
    if (text.starts_with('}')) --depth_;
    text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(text).append("\n");
    if (text.ends_with('{')) ++depth_;
  }

  int depth_ = 0;
  std::string text_;
};

}  // namespace plica::gpu
