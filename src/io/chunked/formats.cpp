#include "io/chunked/formats.h"

#include <algorithm>
#include <array>

namespace plica::io {

bool is_zarr(const std::string& path) {
  return std::ranges::any_of(
      std::array{"/zarr.json", "/.zarray", "/.zgroup"},
      [&](const char* name) { return identity_of(path + name).has_value(); });
}

bool is_hdf5(const OpenedFile& file) {
  for (Index at = 0; at < file.opened_size(); at = std::max<Index>(2 * at, 512)) {
    if (file.read_some(at, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

bool is_tiff(std::string_view head) {
  using namespace std::string_view_literals;
  const std::string_view start = head.substr(0, 4);
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

}  // namespace plica::io
