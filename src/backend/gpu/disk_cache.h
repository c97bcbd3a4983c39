// Compiled kernels on disk. Processes may share the folder: an entry appears whole or not at all,
// and one that is damaged counts as missing. No failure here is an error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace plica::gpu {

class DiskCache {
 public:
  // In `PLICA_CACHE_DIR`, or else the user's cache folder. None if `PLICA_CACHE_MB` is 0 or there
  // is no such folder.
  static std::optional<DiskCache> from_environment();

  DiskCache(std::filesystem::path folder, std::uintmax_t cap)
      : folder_(std::move(folder)), cap_(cap) {}

  std::optional<std::string> find(std::string_view key) const;
  // Then removes the entries that were used longest ago, until the rest fit the cap.
  void add(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t cap_;
};

}  // namespace plica::gpu
