#pragma once

#include <plica/shape.h>

#include <compare>
#include <cstddef>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

namespace plica::plan {

// Numbers that describe a structure exactly, so that equal keys mean equal structures.
class Key {
 public:
  Key() = default;
  Key(const Key& other)
      : words_(other.words_.data(), other.words_.data() + other.size_), size_(other.size_) {}
  Key(Key&& other) noexcept
      : words_(std::move(other.words_)), size_(std::exchange(other.size_, 0)) {}
  Key& operator=(Key other) noexcept {
    words_.swap(other.words_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Key() = default;

  template <class... Numbers>
  void add(Numbers... numbers) {
    if (size_ + sizeof...(numbers) > words_.size()) words_.resize(2 * size_ + sizeof...(numbers));
    Index* next = words_.data() + size_;
    size_ += sizeof...(numbers);
    ((*next++ = static_cast<Index>(numbers)), ...);
  }
  void add_class(const std::type_info& type) { add(reinterpret_cast<std::intptr_t>(type.name())); }
  void clear() { size_ = 0; }

  bool empty() const { return size_ == 0; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(Index)};
  }
  friend bool operator==(const Key& a, const Key& b) { return a.bytes() == b.bytes(); }
  friend auto operator<=>(const Key& a, const Key& b) { return a.bytes() <=> b.bytes(); }

 private:
  std::vector<Index> words_;
  std::size_t size_ = 0;  // Those that are in use.
};

}  // namespace plica::plan
