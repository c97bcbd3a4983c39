// An entry is the hash of the rest in hexadecimal, the key, a zero byte and the binary.
#include "backend/gpu/disk_cache.h"

#include <fmt/core.h>
#include <plica/error.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "base/output_file.h"
#include "runtime/environment.h"

namespace plica::gpu {
namespace {

namespace fs = std::filesystem;

constexpr Index kDefaultMegabytes = 512;
constexpr std::size_t kHashDigits = 16;
constexpr std::string_view kExtension = ".kernel";

// FNV-1a, which unlike std::hash is the same in every build.
std::string hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

fs::path from_variable(const char* variable, const char* below) {
  const std::optional<std::string> value = environment_text(variable);
  return value ? fs::path(*value) / below : fs::path();
}

}  // namespace

std::optional<DiskCache> DiskCache::from_environment() {
  const Index megabytes =
      environment_number("PLICA_CACHE_MB", 0, Index{1} << 30).value_or(kDefaultMegabytes);
  for (const fs::path& folder :
       {from_variable("PLICA_CACHE_DIR", ""), from_variable("XDG_CACHE_HOME", "plica"),
        from_variable("HOME", ".cache/plica")}) {
    if (!folder.empty() && megabytes > 0) return DiskCache(folder, megabytes << 20);
  }
  return std::nullopt;
}

fs::path DiskCache::path_of(std::string_view key) const {
  return folder_ / hash_of(key).append(kExtension);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  const std::size_t head = kHashDigits + key.size() + 1;
  if (error || size <= head || size > cap_) return std::nullopt;
  std::string entry(size, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry));
  const std::string_view rest = std::string_view(entry).substr(kHashDigits);
  if (!entry.starts_with(hash_of(rest)) || !rest.starts_with(key) || rest[key.size()] != '\0') {
    return std::nullopt;
  }
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return entry.substr(head);
}

void DiskCache::add(std::string_view key, std::string_view binary) const {
  const std::string rest = std::string(key).append(1, '\0').append(binary);
  const std::string entry = hash_of(rest) + rest;
  std::error_code error;
  fs::create_directories(folder_, error);
  try {
    OutputFile file(path_of(key));
    file.file().write(0, std::ssize(entry), entry.data());
    file.commit();
  } catch (const OSError&) {
    return;  // The next process compiles again.
  }
  trim();
}

void DiskCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error), end; !error && file != end;
       file.increment(error)) {
    const fs::path& path = file->path();
    if (path.extension() != kExtension || path.stem().string().size() != kHashDigits) continue;
    std::error_code gone;
    const std::uintmax_t bytes = file->file_size(gone);
    if (gone) continue;
    total += entries.emplace_back(Entry{file->last_write_time(gone), bytes, path}).bytes;
  }
  if (total <= cap_) return;
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= cap_) return;
    fs::remove(entry.path, error);
    total -= entry.bytes;
  }
}

}  // namespace plica::gpu
