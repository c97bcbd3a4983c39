// Looks for infinities and NaN in what a save writes, while that is in the cache anyway.
#pragma once

#include <plica/files.h>

#include <cstdint>
#include <span>
#include <string>

namespace plica::io {

class FiniteWatch {
 public:
  explicit FiniteWatch(const SaveOptions& options) : options_(options) {}

  // The blocks that follow are this tensor's.
  void begin(std::string name, DType dtype);
  void look_at(std::span<const std::byte> block);
  // The caller's functions may run only where progress is reported, so this calls them both.
  void report(Index done, Index total);

 private:
  const SaveOptions& options_;
  std::string name_;
  std::uint64_t exponents_ = 0;  // Their bits in a word of elements. None once one has been found.
  bool is_due_ = false;
};

}  // namespace plica::io
