// What a `Member` is made of.
#pragma once

#include <plica/files.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace plica {

class detail::Stored {
 public:
  virtual ~Stored() = default;

  static Member member(std::shared_ptr<const Stored> stored) { return Member(std::move(stored)); }
  static const Stored& of(const Member& member) { return *member.stored_; }

  virtual Description describe() const = 0;
  virtual Tensor load() const = 0;

  // Of an archive's own member: its format, and the bytes that it has there.
  virtual std::string_view format() const { return {}; }
  virtual Index stored_size() const { return 0; }
  virtual std::optional<Tensor> stored_bytes() const { return std::nullopt; }
};
using detail::Stored;

namespace io {

// Far beyond any real file.
inline constexpr Index kMostMembers = 1'000'000;
inline constexpr Index kLongestDirectory = 100'000'000;  // In bytes.

// Of the data in all files that plica writes.
inline constexpr Index kDataAlignment = 64;

Description description_of(DType dtype, const Shape& shape, Order order = Order::C);

// The tensor that `bytes` hold. Any conversion is pending, if it is mapped.
Tensor tensor_in(const Tensor& bytes, const Description& description, bool swapped, bool mapped);

// "load "a.npz", member "x"", to go before an error.
std::string loading(const std::string& path, const std::string& name);

}  // namespace io
}  // namespace plica
