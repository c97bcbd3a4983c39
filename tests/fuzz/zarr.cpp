// The input is the files of a Zarr store. Each is "\n@@", its path, a line break and its bytes.
#include <filesystem>
#include <fstream>

#include "archive_checks.h"

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMark = "\n@@";

// A folder in memory, which is gone when the fuzzer ends in good order.
struct Folder {
  ~Folder() { fs::remove_all(path); }
  fs::path path = "/dev/shm/plica-fuzz-" + std::to_string(getpid());
};

// No path leads out of the store.
void write_files(std::string_view input, const fs::path& store) {
  for (std::size_t at = input.find(kMark); at != std::string_view::npos;) {
    const std::size_t begin = at + kMark.size();
    at = input.find(kMark, begin);
    const std::string_view file = input.substr(begin, at - begin);
    const std::string_view name = file.substr(0, file.find('\n'));
    if (name == file || name.starts_with('/') || name.find("..") != std::string_view::npos)
      continue;
    std::error_code ignored;
    fs::create_directories((store / name).parent_path(), ignored);
    std::ofstream(store / name, std::ios::binary) << file.substr(name.size() + 1);
  }
}

}  // namespace

void plica::testing::fuzz(std::string_view input) {
  static const Folder folder;
  fs::remove_all(folder.path);
  const std::string store = folder.path / "in.zarr";
  write_files(input, store);
  Archive archive;
  if (!accepts([&] { archive = open_archive(store); })) return;
  // Saving parses the attributes again, and rewrites those of OME.
  for (const std::string& name : archive.names()) {
    if (!check_member(archive.member(name))) {
      archive.erase(name);
    } else if (input.size() % 2 == 0) {
      archive.set(name, archive[name].transpose());
    }
  }
  const std::string copy = folder.path / "out.zarr";
  accepts([&] { save(copy, archive, {.zarr_format = input.size() % 3 == 0 ? 2 : 3}); });
}
