// Where NVRTC may be: with the system's libraries, in a toolkit, or in NVIDIA's Python packages.
#pragma once

#include <string>
#include <vector>

#include "backend/gpu/shared_library.h"

namespace plica::gpu::cuda {

// Libraries to try, the best for a driver of CUDA `major` first. Those given by a path exist,
// except `PLICA_NVRTC_LIBRARY`, which is then the only one.
std::vector<std::string> places_of_nvrtc(int major);

SharedLibrary open_nvrtc(const std::string& place);

}  // namespace plica::gpu::cuda
