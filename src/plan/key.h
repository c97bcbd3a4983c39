#pragma once

#include <plica/shape.h>

#include <compare>
#include <cstddef>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace plica::plan {

// Numbers that describe a structure exactly, so that equal keys mean equal structures.
class Key {
 public:
  template <class... Numbers>
  void add(Numbers... numbers) {
    (words_.push_back(static_cast<Index>(numbers)), ...);
  }
  void add_class(const std::type_info& type) { add(reinterpret_cast<std::intptr_t>(type.name())); }
  void clear() { words_.clear(); }

  bool empty() const { return words_.empty(); }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(Index)};
  }
  friend auto operator<=>(const Key&, const Key&) = default;

 private:
  std::vector<Index> words_;
};

}  // namespace plica::plan
