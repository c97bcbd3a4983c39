// NVRTC, which is found and opened at run time. It needs no GPU.
#pragma once

#include <nvrtc.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/gpu/driver.h"
#include "backend/gpu/shared_library.h"

namespace plica::gpu::cuda {

// clang-format off
#define PLICA_FOR_EACH_NVRTC_FUNCTION(X) \
  X(nvrtcCompileProgram)                 \
  X(nvrtcCreateProgram)                  \
  X(nvrtcDestroyProgram)                 \
  X(nvrtcGetCUBIN)                       \
  X(nvrtcGetCUBINSize)                   \
  X(nvrtcGetErrorString)                 \
  X(nvrtcGetNumSupportedArchs)           \
  X(nvrtcGetPTX)                         \
  X(nvrtcGetPTXSize)                     \
  X(nvrtcGetProgramLog)                  \
  X(nvrtcGetProgramLogSize)              \
  X(nvrtcGetSupportedArchs)              \
  X(nvrtcVersion)
// clang-format on

// The words of library.h in CUDA.
std::string_view prelude();

// Every GPU that CUDA 12 serves has these.
inline constexpr Hardware kHardware = {
    .group_size = 1024, .local_bytes = 49152, .argument_bytes = 4096};

// What a kernel takes of a multiprocessor.
struct Usage {
  int registers;        // For each work-item.
  Index spilled_bytes;  // Stored and loaded, by the entry point and by all that it calls.
};
// From the assembler's log. None if that has no report.
std::optional<Usage> usage_in(std::string_view log);

class Compiler {
 public:
  // The first NVRTC that serves a GPU of `architecture` (90 for sm_90) under a driver for CUDA
  // `driver_version`. Throws if there is none.
  Compiler(int architecture, int driver_version);

  // Its version and options.
  const std::string& identity() const { return identity_; }

  struct Output {
    std::string binary;          // Machine code, or PTX for a GPU that is newer than this NVRTC.
    std::optional<Usage> usage;  // Of machine code.
  };
  Output compile(const std::string& source) const;

 private:
  struct Functions {
    PLICA_FOR_EACH_NVRTC_FUNCTION(PLICA_DECLARE_POINTER)
  };

  // Returns why the library does not serve, or nothing.
  std::string open(SharedLibrary& library, int architecture, int driver_version);
  Output compile_for(int resident, const std::string& source) const;
  void check(nvrtcResult status) const;

  Functions nvrtc_;
  bool gives_ptx_ = false;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace plica::gpu::cuda
