#pragma once

#include <plica/dtype.h>

#include <cstddef>
#include <cstring>
#include <string>

#pragma GCC visibility push(default)
namespace plica {

/// One value of any element type.
class Scalar {
 public:
  /// Holds `value` under its own type.
  template <Element T>
  Scalar(T value) : Scalar(dtype_of<T>, &value) {}

  /// Holds the element of type `dtype` that lies, perhaps unaligned, at `bytes`.
  Scalar(DType dtype, const void* bytes);

  DType dtype() const { return dtype_; }
  /// The value's bytes.
  const void* data() const { return bytes_; }

  /// The value under another type. A fraction is cut off for an integer type. Throws
  /// `OverflowError` if it does not fit one, and `TypeError` if an imaginary part would be lost.
  Scalar to(DType dtype) const;

  /// The value as a `T`, converted like `to`.
  template <Element T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), to(dtype_of<T>).data(), sizeof(T));
    return value;
  }

 private:
  alignas(8) std::byte bytes_[16] = {};
  DType dtype_;
};

/// Text that reads back as the value.
std::string to_string(const Scalar& value);

}  // namespace plica
#pragma GCC visibility pop
