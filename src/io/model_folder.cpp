#include "io/model_folder.h"

#include <plica/detail/files.h>

#include <cerrno>
#include <filesystem>

#include "base/os_error.h"
#include "io/endings.h"

namespace plica::io {
namespace {

// As transformers, diffusers and PEFT call them. Safetensors come first, as they do there.
constexpr const char* kUsualWeights[] = {"model.safetensors",
                                         "pytorch_model.bin",
                                         "diffusion_pytorch_model.safetensors",
                                         "diffusion_pytorch_model.bin",
                                         "adapter_model.safetensors",
                                         "adapter_model.bin"};

}  // namespace

std::string file_meant_by(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (path == detail::kStandardStream || !fs::is_directory(path, ignored)) return path;
  for (const char* const name : kUsualWeights) {
    const std::string whole = fs::path(path) / name;
    for (const std::string& file : {whole, whole + std::string(kIndexEnding)}) {
      // A broken link is an error, and no reason to take other weights.
      if (fs::exists(fs::symlink_status(file, ignored))) return file;
    }
  }
  fail_os(
      "it has no Zarr metadata, TIFF slices, model.safetensors, pytorch_model.bin or index of "
      "those, so name a file in it",
      EISDIR);
}

}  // namespace plica::io
