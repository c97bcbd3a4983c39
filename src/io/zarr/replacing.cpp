#include <cerrno>
#include <filesystem>

#include "base/text.h"
#include "io/chunked/formats.h"
#include "io/opened_folder.h"
#include "io/stored.h"
#include "io/zarr/zarr_metadata.h"

namespace plica::io {
namespace {

[[noreturn]] void refuse_name(const std::string& cause) {
  throw OSError(cause + "; move it, or choose another name", EEXIST);
}

// A group that repeats what its arrays are would be wrong afterwards, and one of the other version
// would not show the new store.
void check_groups_around(const std::string& path, int version) {
  std::error_code ignored;
  std::filesystem::path above =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  for (bool is_nearest = true; above != above.parent_path(); is_nearest = false) {
    above = above.parent_path();
    if (!is_zarr(above)) return;
    const OpenedFolder group(above);
    const auto document = [&](const char* name) {
      const std::optional<File> file = group.open(name);
      return file ? zarr_document(*file, name) : Json::object();
    };
    Json own = document("zarr.json");
    const int around = own.empty() ? 2 : 3;
    if (around != version) {
      fail("it lies in {}, which is of Zarr {}; write that version", in_quotes(above.string()),
           around);
    }
    Json attributes = around == 2 ? document(".zattrs") : own["attributes"];
    if (attributes.contains("ome")) attributes = Json(attributes["ome"]);
    if (!own["consolidated_metadata"].is_null() || group.open(".zmetadata") ||
        (is_nearest && attributes.contains("multiscales") && is_zarr(path))) {
      fail(
          "the metadata of {} describes its arrays, and would be wrong; open that group, assign "
          "the array in it, and save the group",
          in_quotes(above.string()));
    }
  }
}

}  // namespace

// Files of other kinds may lie in any group, so all of those are listed. No array's folder is.
void check_replaceable(const std::string& path, bool by_lone_array, int version) {
  namespace fs = std::filesystem;
  check_groups_around(path, version);
  std::error_code ignored;
  if (!fs::exists(path, ignored) ||
      (fs::is_directory(path, ignored) && fs::is_empty(path, ignored)))
    return;
  if (!is_zarr(path)) refuse_name("something that is no Zarr store has that name");
  const Archive old = read_zarr(path, {{}, Access::kOpen});
  if (const std::vector<std::string>& others = Stored::origin_of(old)->unread; !others.empty())
    refuse_name("replacing that store would remove " + others[0]);
  if (by_lone_array && !old.is_one_array() && old.size() > 0)
    refuse_name("one array would replace a whole group");
}

}  // namespace plica::io
