#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <span>
#include <type_traits>

#pragma GCC visibility push(default)
namespace plica {

namespace detail {
template <class Sequence>
using ElementOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const Sequence&>()))>;

template <class T>
concept Number = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class Sequence, class T>
concept SequenceOf =
    std::same_as<ElementOf<Sequence>, T> || (Number<ElementOf<Sequence>> && Number<T>);
}  // namespace detail

/// A vector of plain values that allocates only beyond `kInline` of them.
template <class T, std::size_t kInline = 6>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the storage.
  SmallVector(std::initializer_list<T> values) { copy_from(values.begin(), values.size()); }
  explicit SmallVector(std::size_t count, T value) { resize(count, value); }

  /// Copies any sequence of `T`, or of integers if `T` is one.
  template <detail::SequenceOf<T> Sequence>
  SmallVector(const Sequence& values) {
    for (const auto& value : values) push_back(static_cast<T>(value));
  }

  SmallVector(const SmallVector& other) { copy_from(other.data_, other.size_); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) copy_from(other.data_, other.size_);
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) take(other);
    return *this;
  }
  ~SmallVector() { free_heap(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) {
    if (size_ == capacity_) grow(2 * capacity_);
    data_[size_++] = value;
  }
  void pop_back() { --size_; }
  void resize(std::size_t count, T value = T()) {
    if (count > capacity_) grow(count);
    for (std::size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }
  void insert(const T* before, T value) {
    const auto at = static_cast<std::size_t>(before - data_);
    push_back(value);
    std::memmove(data_ + at + 1, data_ + at, (size_ - 1 - at) * sizeof(T));
    data_[at] = value;
  }
  void erase(const T* element) {
    const auto at = static_cast<std::size_t>(element - data_);
    std::memmove(data_ + at, data_ + at + 1, (--size_ - at) * sizeof(T));
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (std::size_t i = 0; i < a.size_; ++i) {
      if (!(a.data_[i] == b.data_[i])) return false;
    }
    return true;
  }

 private:
  bool on_heap() const { return static_cast<const void*>(data_) != storage_; }
  T* inline_data() { return reinterpret_cast<T*>(storage_); }
  void free_heap() {
    if (on_heap()) ::operator delete(data_);
  }
  void grow(std::size_t capacity) {
    T* larger = static_cast<T*>(::operator new(capacity * sizeof(T)));
    std::memcpy(larger, data_, size_ * sizeof(T));
    free_heap();
    data_ = larger;
    capacity_ = capacity;
  }
  void copy_from(const T* values, std::size_t count) {
    if (count > capacity_) grow(count);
    for (std::size_t i = 0; i < count; ++i) data_[i] = values[i];
    size_ = count;
  }
  void take(SmallVector& other) noexcept {
    if (other.on_heap()) {
      free_heap();
      data_ = other.data_;
      capacity_ = other.capacity_;
      other.data_ = other.inline_data();
      other.capacity_ = kInline;
    } else {
      for (std::size_t i = 0; i < other.size_; ++i) data_[i] = other.data_[i];
    }
    size_ = other.size_;
    other.size_ = 0;
  }

  T* data_ = inline_data();
  std::size_t size_ = 0;
  std::size_t capacity_ = kInline;
  alignas(T) unsigned char storage_[kInline * sizeof(T)];
};

}  // namespace plica
#pragma GCC visibility pop
