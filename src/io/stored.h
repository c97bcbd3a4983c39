// What a `Member` is made of.
#pragma once

#include <plica/files.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace plica {

class detail::Stored {
 public:
  virtual ~Stored() = default;

  static Member member(std::shared_ptr<const Stored> stored) { return Member(std::move(stored)); }
  static const Stored& of(const Member& member) { return *member.stored_; }
  static Archive empty_archive(std::string_view format) {
    Archive archive;
    archive.format_ = format;
    return archive;
  }

  virtual Description describe() const = 0;
  virtual Tensor load() const = 0;

  // Of an archive's own member: its format, and the bytes that it has there, as uint8. For npz they
  // are a whole npy file. Any other member has no format and no bytes.
  virtual std::string_view format() const { return {}; }
  virtual Index stored_size() const { return 0; }
  virtual Tensor stored_bytes() const { return {}; }
};
using detail::Stored;

namespace io {

// Far beyond any real file.
inline constexpr Index kMostMembers = 1'000'000;
inline constexpr Index kLongestDirectory = 100'000'000;  // In bytes.

// Of the data in all files that plica writes.
inline constexpr Index kDataAlignment = 64;

Description description_of(DType dtype, const Shape& shape, Order order = Order::C);

// A member of no archive, which `make` gives anew for each load.
Member member_from(Description description, std::function<Tensor()> make);

// The tensor that `bytes` hold. Any conversion is pending, if it is mapped.
Tensor tensor_in(const Tensor& bytes, const Description& description, bool swapped, bool mapped);

// "load "a.npz", member "x"", to go before an error.
std::string loading(const std::string& path, const std::string& name);

}  // namespace io
}  // namespace plica
