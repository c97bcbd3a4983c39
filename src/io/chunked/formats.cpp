#include "io/chunked/formats.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "io/stored.h"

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

void check_replaceable(const std::string& path, bool by_lone_array) {
  namespace fs = std::filesystem;
  const auto refuse = [](const std::string& cause) {
    throw OSError(cause + "; move it, or choose another name", EEXIST);
  };
  std::error_code ignored;
  if (!fs::exists(path, ignored) ||
      (fs::is_directory(path, ignored) && fs::is_empty(path, ignored)))
    return;
  if (!is_zarr(path)) refuse("something that is no Zarr store has that name");
  const Archive old = read_zarr(path, {{}, Access::kOpen});
  if (const std::vector<std::string>& others = Stored::origin_of(old)->unread; !others.empty())
    refuse("replacing that store would remove " + others[0]);
  if (by_lone_array && !old.is_one_array() && old.size() > 0)
    refuse("one array would replace a whole group");
}

}  // namespace plica::io
