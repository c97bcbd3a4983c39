#include "backend/gpu/cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "base/checked.h"
#include "runtime/threads.h"

namespace plica::gpu::cuda {
namespace {

constexpr Index kHalfBytes = Index{8} << 20;
// One core copies more slowly than the bus does.
constexpr Index kBytesPerTask = Index{1} << 20;

void copy_on_host(const std::byte* from, std::byte* to, Index bytes) {
  parallel_for(ceil_div(bytes, kBytesPerTask), [&](Index task) {
    const Index begin = task * kBytesPerTask;
    std::memcpy(to + begin, from + begin, std::min(kBytesPerTask, bytes - begin));
  });
}

}  // namespace

Staging::Staging() {
  void* memory = nullptr;
  check(api().cuMemAllocHost(&memory, 2 * kHalfBytes), "cuMemAllocHost");
  halves_[0].memory = static_cast<std::byte*>(memory);
  halves_[1].memory = halves_[0].memory + kHalfBytes;
}

void Staging::upload(const std::byte* from, CUdeviceptr to, Index bytes, CUstream stream) {
  const std::lock_guard lock(mutex_);
  for (Index done = 0; done < bytes; done += kHalfBytes) {
    const Half& half = halves_[turn_++ % 2];
    const Index count = std::min(kHalfBytes, bytes - done);
    half.used.wait();
    copy_on_host(from + done, half.memory, count);
    check(api().cuMemcpyHtoDAsync(to + done, half.memory, count, stream), "cuMemcpyHtoDAsync");
    half.used.record(stream);
  }
}

// The stream keeps these copies behind the uploads that still read the halves.
void Staging::download(CUdeviceptr from, std::byte* to, Index bytes, CUstream stream) {
  const std::lock_guard lock(mutex_);
  const Index pieces = ceil_div(bytes, kHalfBytes);
  const auto size_of = [&](Index piece) {
    return std::min(kHalfBytes, bytes - piece * kHalfBytes);
  };
  for (Index piece = 0; piece <= pieces; ++piece) {
    if (piece < pieces) {
      const Half& half = halves_[piece % 2];
      check(api().cuMemcpyDtoHAsync(half.memory, from + piece * kHalfBytes, size_of(piece), stream),
            "cuMemcpyDtoHAsync");
      half.used.record(stream);
    }
    if (const Index earlier = piece - 1; earlier >= 0) {
      const Half& half = halves_[earlier % 2];
      half.used.wait();
      copy_on_host(half.memory, to + earlier * kHalfBytes, size_of(earlier));
    }
  }
}

}  // namespace plica::gpu::cuda
