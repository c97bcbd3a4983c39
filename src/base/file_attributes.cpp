#include "base/file_attributes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <tuple>

#ifdef __linux__
#include <sys/xattr.h>
#endif

namespace plica {
namespace {

void copy_extended_attributes([[maybe_unused]] const char* model, [[maybe_unused]] int file) {
#ifdef __linux__
  // These vouch for the old content.
  constexpr std::string_view kLeftBehind[] = {"security.capability", "security.evm",
                                              "security.ima"};
  const auto fetched = [](const auto& get) {
    std::string bytes(std::max<ssize_t>(get(nullptr, 0), 0), '\0');
    bytes.resize(std::clamp<ssize_t>(get(bytes.data(), bytes.size()), 0, std::ssize(bytes)));
    return bytes;
  };
  // The folder may have handed down an access list that the model lacks.
  fremovexattr(file, "system.posix_acl_access");
  const std::string names =
      fetched([&](char* into, std::size_t size) { return listxattr(model, into, size); });
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    const char* const name = &names[at];
    if (std::ranges::count(kLeftBehind, name) > 0 || getxattr(model, name, nullptr, 0) < 0)
      continue;
    const std::string value =
        fetched([&](char* into, std::size_t size) { return getxattr(model, name, into, size); });
    fsetxattr(file, name, value.data(), value.size(), 0);
  }
#endif
}

}  // namespace

// The owner comes last, since only an owner may change the rest.
void copy_attributes(const std::filesystem::path& model, const File& file) {
  struct stat old{};
  if (stat(model.c_str(), &old) != 0) return;
  mode_t mode = old.st_mode & ACCESSPERMS;
  // What one group was allowed must not pass to another.
  if (fchown(file.descriptor(), -1, old.st_gid) != 0) mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
  copy_extended_attributes(model.c_str(), file.descriptor());
  fchmod(file.descriptor(), mode);
  std::ignore = fchown(file.descriptor(), old.st_uid, -1);
}

}  // namespace plica
