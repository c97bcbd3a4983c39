#pragma once

#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace plica {

/// The base of everything plica throws. Its text names the operation, the values and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, argument or file content that the operation cannot take.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An index or a bound outside its axis.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// An axis that the tensor does not have.
class AxisError : public IndexError {
 public:
  using IndexError::IndexError;
};

/// An element type that the operation cannot take.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// A size beyond 64 bits, or a value beyond its element type.
class OverflowError : public Error {
 public:
  using Error::Error;
};

/// An allocation that failed.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A device's driver that refused or failed, as when a kernel does not build.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A request that the operating system refused.
class OSError : public Error {
 public:
  OSError(const std::string& message, int code) : Error(message), code_(code) {}

  /// The `errno` value.
  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace plica
#pragma GCC visibility pop
