// Takes the place of devices.cpp in a build without CUDA's headers.
#include "backend/gpu/cuda/devices.h"

namespace plica::gpu::cuda {

DeviceList& device_list() {
  static auto* const list = new DeviceList("cuda", "CUDA", [] {
    return DeviceList::Found{
        {}, "This plica was built without cuda.h and nvrtc.h; set CUDA_HOME and build it again"};
  });
  return *list;
}

const Neighbour* neighbour_of(Backend& /*backend*/) { return nullptr; }

}  // namespace plica::gpu::cuda
