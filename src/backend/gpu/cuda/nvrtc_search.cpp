#include "backend/gpu/cuda/nvrtc_search.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <plica/detail/hooks.h>

#include <filesystem>
#include <utility>

#include "runtime/environment.h"

namespace plica::gpu::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestMajor = 12;

std::vector<std::string>& package_folders() {
  static auto* const folders = new std::vector<std::string>();  // Threads can outlive main.
  return *folders;
}

std::vector<fs::path> folders_for(int major) {
  std::vector<fs::path> packages(package_folders().begin(), package_folders().end());
  if (Dl_info ours; dladdr(reinterpret_cast<void*>(&folders_for), &ours) != 0) {
    packages.push_back(fs::path(ours.dli_fname).parent_path().parent_path());
  }
  std::vector<fs::path> folders;
  for (const fs::path& folder : packages) {
    folders.push_back(folder / fmt::format("nvidia/cu{}/lib", major));
    folders.push_back(folder / "nvidia/cuda_nvrtc/lib");
  }
  for (const char* const variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const std::optional<std::string> root = environment_text(variable)) {
      folders.insert(folders.end(), {fs::path(*root) / "lib64", fs::path(*root) / "lib"});
    }
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

}  // namespace

std::vector<std::string> places_of_nvrtc(int major) {
  std::error_code ignored;
  if (const std::optional<std::string> chosen = environment_text("PLICA_NVRTC_LIBRARY")) {
    return {*chosen};
  }
  std::vector<int> versions;
  for (int version = major; version >= kOldestMajor; --version) versions.push_back(version);
  versions.push_back(major + 1);  // It does not serve, but the error can then say so.
  std::vector<std::string> places;
  for (const int version : versions) {
    const std::string name = fmt::format("libnvrtc.so.{}", version);
    for (const fs::path& folder : folders_for(version)) {
      if (fs::exists(folder / name, ignored))
        places.push_back(fs::absolute(folder / name, ignored));
    }
    places.push_back(name);
  }
  return places;
}

// NVRTC opens its other half by name alone, which finds it only if it is open already.
SharedLibrary open_nvrtc(const std::string& place) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(fs::path(place).parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with("libnvrtc-builtins.so.")) {
      const SharedLibrary builtins(entry.path());
    }
  }
  return SharedLibrary(place);
}

}  // namespace plica::gpu::cuda

void plica::detail::set_package_folders(std::vector<std::string> folders) {
  gpu::cuda::package_folders() = std::move(folders);
}
