#include "backend/gpu/cuda/compiler.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>

#include "backend/gpu/cuda/nvrtc_search.h"
#include "base/fail.h"
#include "base/text.h"

namespace plica::gpu::cuda {
namespace {

// Registers are limited so that the first of these numbers of groups that needs no spills fits a
// multiprocessor.
constexpr int kResidentGroups[] = {5, 4, 1};

constexpr std::string_view kPrelude =
    R"(typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64; typedef uint4 u128;
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
#define pack128(x, y, z, w) make_uint4(x, y, z, w)
#define KERNEL(n) extern "C" __global__ void __launch_bounds__(n, RESIDENT)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__ __align__(16)
#define RESTRICT __restrict__
#define GROUP blockIdx.x
#define ITEM threadIdx.x
#define BARRIER() __syncthreads()
#define UNROLL _Pragma("unroll")
#define f32_of(bits) __uint_as_float((u32)(bits))
#define f32_bits(number) __float_as_uint(number)
#define f64_of(bits) __longlong_as_double((i64)(bits))
#define f64_bits(number) ((u64)__double_as_longlong(number))
#define high_u32(a, b) __umulhi(a, b)
#define high_u64(a, b) __umul64hi(a, b)
)";

// Each number that stands right before `words`.
std::vector<int> numbers_before(std::string_view words, std::string_view log) {
  std::vector<int> numbers;
  for (auto end = log.find(words); end != std::string_view::npos; end = log.find(words, end + 1)) {
    const std::size_t begin = log.substr(0, end).find_last_not_of("0123456789") + 1;
    if (begin < end) std::from_chars(&log[begin], &log[end], numbers.emplace_back());
  }
  return numbers;
}

}  // namespace

std::string_view prelude() { return kPrelude; }

// Each function has a line of spills, also those of NVIDIA's mathematics.
std::optional<Usage> usage_in(std::string_view log) {
  const std::vector<int> registers = numbers_before(" registers", log);
  const std::vector<int> spills = numbers_before(" bytes spill ", log);
  if (registers.empty() || spills.empty()) return std::nullopt;
  return Usage{std::ranges::max(registers), std::reduce(spills.begin(), spills.end(), Index{0})};
}

Compiler::Compiler(int architecture, int driver_version) {
  const int major = driver_version / 1000;
  std::string reason = "none was found";
  const std::vector<std::string> places = places_of_nvrtc(major);
  for (const std::string& path : places) {
    SharedLibrary library = open_nvrtc(path);
    const bool is_guess = places.size() > 1 && !path.starts_with('/');
    if (is_guess && !library.failure().empty()) continue;
    reason = open(library, architecture, driver_version);
    if (reason.empty()) return;
  }
  fail<DeviceError>(
      "CUDA needs NVRTC to compile kernels, but {}; run `pip install 'plica[cuda{}]'`, install "
      "CUDA's toolkit, or name the library in PLICA_NVRTC_LIBRARY",
      reason, architecture < 75 ? 12 : std::min(major, 13));
}

std::string Compiler::open(SharedLibrary& library, int architecture, int driver_version) {
#define PLICA_X(function) library.require(nvrtc_.function, PLICA_SYMBOL_OF(function));
  PLICA_FOR_EACH_NVRTC_FUNCTION(PLICA_X)
#undef PLICA_X
  if (!library.failure().empty()) return fmt::format("it did not open ({})", library.failure());
  int major = 0;
  int minor = 0;
  check(nvrtc_.nvrtcVersion(&major, &minor));
  // Machine code runs under any driver of the same major version or a later one.
  if (major > driver_version / 1000) {
    return fmt::format("version {}.{} is too new for a driver for CUDA {}", major, minor,
                       driver_version / 1000);
  }
  int count = 0;
  check(nvrtc_.nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtc_.nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int each) { return each > architecture; });
  if (known.empty()) {
    return fmt::format("version {}.{} no longer compiles for sm_{}", major, minor, architecture);
  }
  const int nearest = std::ranges::max(known);
  gives_ptx_ = nearest != architecture;
  options_ = {fmt::format("--gpu-architecture={}_{}", gives_ptx_ ? "compute" : "sm", nearest),
              "--std=c++17", "--fmad=false", "--disable-warnings", "--ptxas-options=--verbose"};
  // A kernel from NVRTC's own cache comes without the assembler's log.
  if (std::pair(major, minor) >= std::pair(12, 9)) options_.emplace_back("--no-cache");
  identity_ = fmt::format("NVRTC {}.{} {}\n", major, minor, joined(options_, " ", std::identity()));
  return {};
}

void Compiler::check(nvrtcResult status) const {
  if (status == NVRTC_SUCCESS) return;
  if (status == NVRTC_ERROR_OUT_OF_MEMORY) throw MemoryError("NVRTC ran out of the host's memory");
  fail<DeviceError>("NVRTC failed with {}; reinstall it", nvrtc_.nvrtcGetErrorString(status));
}

Compiler::Output Compiler::compile(const std::string& source) const {
  if (gives_ptx_) return compile_for(1, source);  // It comes with no report of spills.
  Output output;
  for (const int resident : kResidentGroups) {
    output = compile_for(resident, source);
    if (output.usage && output.usage->spilled_bytes == 0) break;
  }
  return output;
}

Compiler::Output Compiler::compile_for(int resident, const std::string& source) const {
  nvrtcProgram program = nullptr;
  check(nvrtc_.nvrtcCreateProgram(&program, source.c_str(), "plica.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc_.nvrtcDestroyProgram)> destroyer(
      &program, nvrtc_.nvrtcDestroyProgram);
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };
  const std::string definition = fmt::format("--define-macro=RESIDENT={}", resident);
  std::vector<const char*> options = {definition.c_str()};
  for (const std::string& option : options_) options.push_back(option.c_str());
  const nvrtcResult status =
      nvrtc_.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
  std::erase(log, '\0');
  if (status != NVRTC_SUCCESS && !log.empty()) fail_to_build("NVRTC", log);
  check(status);
  return {gives_ptx_ ? fetch(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX)
                     : fetch(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN),
          usage_in(log)};
}

}  // namespace plica::gpu::cuda
