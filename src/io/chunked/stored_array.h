// An array of a chunked format, and the member of an archive that gives it.
#pragma once

#include <plica/archive.h>

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "io/reading.h"
#include "runtime/chunks/chunked_array.h"

namespace plica::io {

// Decoded. It is above what Blosc and libhdf5's filters can hold.
inline constexpr Index kLargestChunk = Index{2} << 30;
// Of groups within groups.
inline constexpr int kDeepestGroup = 64;

class StoredArray : public ChunkedArray {
 public:
  // Throws unless the sizes are valid and within the limits.
  StoredArray(std::string place, DType type, const Shape& sizes, const Shape& chunk_sizes);

  void decode(const Indices& place, std::byte* into) const final;

  // Each axis of size 1 has a stride of its own here, by which its name can follow it.
  Layout opened_layout() const;

  // Where it lies, as errors say it.
  const std::string& place() const { return place_; }

  const DType dtype;
  Layout layout;  // How users see its row-major elements.
  Details details;

 protected:
  // Returns whether the bytes of each element are in the other order than this machine's.
  virtual bool read_chunk(const Indices& place, std::span<std::byte> into) const = 0;
  virtual std::string chunk_name(const Indices& place) const;

 private:
  std::string place_;
};

// `"path"`, or `"path", member "name"`.
std::string place_of_member(const std::string& path, const std::string& name);

// The member that gives the array that `make` returns now. If that throws, so does any use of it.
Member chunked_member(const std::string& place, const Request& request,
                      const std::function<std::shared_ptr<const StoredArray>()>& make);

// Fills `into` with copies of one element.
void fill_with(std::span<std::byte> into, std::span<const std::byte> element);

}  // namespace plica::io
