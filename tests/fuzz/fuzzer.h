// What the libFuzzer targets share. Each defines `fuzz`; anything that it throws is a finding.
#pragma once

#include <plica/plica.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/file.h"

namespace plica::testing {

void fuzz(std::string_view input);

// Larger results are described, but not computed.
inline constexpr Index kMostComputed = 20000;

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// Runs work that may refuse its input, and tells whether it did not.
template <class Work>
bool accepts(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The path of a file in memory, which holds `bytes` until the next call.
inline std::string file_of(std::string_view bytes) {
  static const File file(memfd_create("input", 0));
  require(ftruncate(file.descriptor(), 0) == 0, "the input cannot be stored");
  file.write(0, std::ssize(bytes), bytes.data());
  return "/proc/self/fd/" + std::to_string(file.descriptor());
}

}  // namespace plica::testing

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  plica::testing::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
