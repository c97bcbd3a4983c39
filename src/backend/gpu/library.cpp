#include "backend/gpu/library.h"

namespace plica::gpu {
namespace {

struct Definition {
  std::string_view name;
  std::string_view text;
};

// Each comes after those that it calls. The conversions give the bits of base/convert.h.
constexpr Definition kDefinitions[] = {
    {"low_half", "FUNCTION u64 low_half(u128 w) { return w.x | (u64)w.y << 32; }\n"},
    {"high_half", "FUNCTION u64 high_half(u128 w) { return w.z | (u64)w.w << 32; }\n"},
    {"from_halves", R"(FUNCTION u128 from_halves(u64 low, u64 high) {
  return pack128((u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32));
}
)"},
    {"constant_at", R"(FUNCTION u64 constant_at(u64 low, u64 high, u32 at) {
  return (at < 8 ? low : high) >> (at % 8 * 8);
}
)"},
    {"widen_float", R"(FUNCTION float widen_float(u32 bits, u32 width, u32 exponent) {
  const u32 mantissa = width - 1 - exponent, all = (1u << (width - 1)) - 1;
  const u32 rebias = (128u - (1u << (exponent - 1))) << 23, scale = rebias + ((24 - mantissa) << 23);
  if (rebias == 0) return f32_of(bits << (32 - width));
  const u32 magnitude = bits & all, shifted = magnitude << (23 - mantissa);
  u32 wide = magnitude >> mantissa ? shifted + rebias
                                   : f32_bits(f32_of(scale + magnitude) - f32_of(scale));
  if (exponent == 4 && magnitude == all) wide = 0x7FC00000u;
  if (exponent != 4 && magnitude >= all >> mantissa << mantissa) wide = shifted | 0x7F800000u;
  return f32_of(wide | (bits ^ magnitude) << (32 - width));
}
)"},
    {"narrow_float", R"(FUNCTION u32 narrow_float(float value, u32 width, u32 exponent) {
  const u32 mantissa = width - 1 - exponent, dropped = 23 - mantissa, all = (1u << (width - 1)) - 1;
  const u32 rebias = (128u - (1u << (exponent - 1))) << 23, scale = rebias + ((dropped + 1) << 23);
  const u32 beyond = exponent == 4 ? all : all >> mantissa << mantissa;
  const u32 bits = f32_bits(value), magnitude = bits & 0x7FFFFFFFu;
  u32 narrow = (magnitude - rebias + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
  if (rebias != 0 && narrow > beyond) narrow = beyond;
  if (rebias != 0 && magnitude < rebias + (1u << 23)) {
    narrow = f32_bits(f32_of(magnitude) + f32_of(scale)) - scale;
  }
  if (magnitude > 0x7F800000u) narrow = beyond | 1u << (mantissa - 1);
  return narrow | (bits ^ magnitude) >> (32 - width);
}
)"},
    {"round_to_odd", R"(FUNCTION float round_to_odd(double value) {
  const float nearest = (float)value;
  const double back = nearest;
  return f32_of((f32_bits(nearest) - (fabs(back) > fabs(value) ? 1 : 0)) | (back != value ? 1 : 0));
}
)"},
};

}  // namespace

std::string library_for(std::string_view code) {
  std::string library;
  for (std::size_t i = std::size(kDefinitions); i-- > 0;) {
    const std::string call = std::string(kDefinitions[i].name) + '(';
    if (code.find(call) != std::string_view::npos || library.find(call) != std::string::npos) {
      library.insert(0, kDefinitions[i].text);
    }
  }
  return library;
}

}  // namespace plica::gpu
