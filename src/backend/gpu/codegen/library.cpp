#include "backend/gpu/codegen/library.h"

#include <cctype>
#include <span>
#include <utility>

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
    // The accumulators of plan/reducer.h. The kinds are unsigned, signed and float.
    {"rank_of", R"(FUNCTION u64 rank_of(u64 bits, u32 width, int kind, int reverses) {
  const u64 sign = (u64)1 << (width - 1), magnitude = bits & (sign - 1);
  if (kind == 2 && magnitude > (width == 32 ? (u64)0xFF << 23 : (u64)0x7FF << 52)) return ~(u64)0;
  const u64 rank = kind == 0 ? bits : kind == 1 ? bits ^ sign : bits & sign ? sign - magnitude : sign + magnitude;
  return reverses ? ~rank : rank;
}
)"},
    {"better_ranked", R"(FUNCTION u128 better_ranked(u128 a, u128 b) {
  if (low_half(a) != low_half(b) ? low_half(a) > low_half(b) : high_half(a) < high_half(b)) return a;
  return b;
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
  if (exponent != 4 && magnitude > all >> mantissa << mantissa) wide |= 0x400000u;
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
  if (magnitude > 0x7F800000u) narrow = beyond | 1u << (mantissa - 1) | (mantissa == 10 ? magnitude >> dropped & all : 0);
  return narrow | (bits ^ magnitude) >> (32 - width);
}
)"},
    {"whole_power", R"(FUNCTION u64 whole_power(u64 base, u64 exponent) {
  u64 power = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) power *= exponent & 1 ? base : 1;
  return power;
}
)"},
    {"round_to_odd", R"(FUNCTION float round_to_odd(double value) {
  const float nearest = (float)value;
  const double back = nearest;
  return f32_of((f32_bits(nearest) - (fabs(back) > fabs(value) ? 1 : 0)) | (back != value ? 1 : 0));
}
)"},
};

constexpr std::string_view kComplex32 = R"(typedef float c_part;
typedef struct { float re, im; } c_number;
FUNCTION c_number c_make(float re, float im) { c_number z; z.re = re; z.im = im; return z; }
FUNCTION c_number c_of(u64 bits) { return c_make(f32_of((u32)bits), f32_of((u32)(bits >> 32))); }
FUNCTION u64 c_bits(c_number z) { return f32_bits(z.re) | (u64)f32_bits(z.im) << 32; }
)";
constexpr std::string_view kComplex64 = R"(typedef double c_part;
typedef struct { double re, im; } c_number;
FUNCTION c_number c_make(double re, double im) { c_number z; z.re = re; z.im = im; return z; }
FUNCTION c_number c_of(u128 bits) { return c_make(f64_of(low_half(bits)), f64_of(high_half(bits))); }
FUNCTION u128 c_bits(c_number z) { return from_halves(f64_bits(z.re), f64_bits(z.im)); }
)";

// For either width, with C's results for infinities and NaN. The inverse functions are Kahan's,
// which keep the signs on their cuts.
constexpr Definition kComplexDefinitions[] = {
    {"c_real", "FUNCTION c_part c_real(c_number z) { return z.re; }\n"},
    {"c_imag", "FUNCTION c_part c_imag(c_number z) { return z.im; }\n"},
    {"c_times_i", "FUNCTION c_number c_times_i(c_number z) { return c_make(-z.im, z.re); }\n"},
    {"c_over_i", "FUNCTION c_number c_over_i(c_number z) { return c_make(z.im, -z.re); }\n"},
    {"c_divide", R"(FUNCTION c_number c_divide(c_number a, c_number b) {
  if (b.re == 0 && b.im == 0) return c_make(a.re / fabs(b.re), a.im / fabs(b.re));
  if (fabs(b.re) < fabs(b.im)) a = c_over_i(a), b = c_over_i(b);
  const c_part ratio = b.im / b.re, scale = b.re + b.im * ratio;
  return c_make((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);
}
)"},
    // Whether 1 is lost beside its square.
    {"c_is_huge", R"(FUNCTION int c_is_huge(c_number z) {
  return fabs(z.re) > 1e9f || fabs(z.im) > 1e9f;
}
)"},
    // log(2 * abs(z)), without overflow.
    {"c_log_twice", R"(FUNCTION c_part c_log_twice(c_number z) {
  return log(hypot(z.re / 2, z.im / 2)) + log((c_part)4);
}
)"},
    {"c_right_angle", R"(FUNCTION c_part c_right_angle(c_part sign) {
  return copysign(acos((c_part)0), sign);
}
)"},
    {"c_exp", R"(FUNCTION c_number c_exp(c_number z) {
  if (isinf(z.re) && !isfinite(z.im)) return z.re < 0 ? c_make(0, 0) : c_make(z.re, z.im - z.im);
  const c_part a = exp(z.re > 80 ? z.re / 2 : z.re), b = z.re > 80 ? a : 1;
  return c_make(cos(z.im) * a * b, z.im == 0 ? z.im : sin(z.im) * a * b);
}
)"},
    {"c_log", R"(FUNCTION c_number c_log(c_number z) {
  const c_part size = hypot(z.re, z.im);
  return c_make(isinf(size) ? c_log_twice(z) - log((c_part)2) : log(size), atan2(z.im, z.re));
}
)"},
    {"c_pow", R"(FUNCTION c_number c_pow(c_number a, c_number b) {
  if (a.re == 0 && a.im == 0 && b.re > 0) return c_make(0, 0);
  a = c_log(a);
  return c_exp(c_make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re));
}
)"},
    {"c_sqrt", R"(FUNCTION c_number c_sqrt(c_number z) {
  if (isinf(z.im)) return c_make(fabs(z.im), z.im);
  const c_part scale = c_is_huge(z) ? 0.25f : 67108864.0f, back = c_is_huge(z) ? 2 : 0.0001220703125f;
  const c_part root = sqrt((hypot(z.re * scale, z.im * scale) + fabs(z.re * scale)) / 2) * back;
  const c_part other = root == 0 ? 0 : fabs(z.im) / (2 * root);
  return z.re < 0 ? c_make(other, copysign(root, z.im)) : c_make(root, copysign(other, z.im));
}
)"},
    // In these products a zero outweighs infinity and NaN, and only the result can overflow.
    {"c_times_cosh", R"(FUNCTION c_part c_times_cosh(c_part t, c_part x) {
  if (t == 0) return t;
  return fabs(x) > 80 ? t * exp(fabs(x) / 2) / 2 * exp(fabs(x) / 2) : t * cosh(x);
}
)"},
    {"c_times_sinh", R"(FUNCTION c_part c_times_sinh(c_part t, c_part x) {
  if (x == 0) return x * copysign((c_part)1, t);
  return t == 0 || fabs(x) > 80 ? c_times_cosh(t, x) * copysign((c_part)1, x) : t * sinh(x);
}
)"},
    {"c_sinh", R"(FUNCTION c_number c_sinh(c_number z) {
  if (isinf(z.re) && !isfinite(z.im)) return c_make(fabs(z.re), z.im - z.im);
  return c_make(c_times_sinh(cos(z.im), z.re), c_times_cosh(sin(z.im), z.re));
}
)"},
    {"c_cosh", R"(FUNCTION c_number c_cosh(c_number z) {
  if (isinf(z.re) && !isfinite(z.im)) return c_make(fabs(z.re), z.im - z.im);
  return c_make(c_times_cosh(cos(z.im), z.re), c_times_sinh(sin(z.im), z.re));
}
)"},
    {"c_tanh", R"(FUNCTION c_number c_tanh(c_number z) {
  if (isinf(z.re) && !isfinite(z.im)) return c_make(copysign((c_part)1, z.re), 0);
  if (fabs(z.re) > 20 && isfinite(z.im))
    return c_make(copysign((c_part)1, z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * fabs(z.re)));
  if (z.re == 0) return c_make(z.re, tan(z.im));
  if (z.re != z.re && z.im == 0) return z;
  const c_part t = tan(z.im), s = sinh(z.re), scale = 1 + (1 + t * t) * s * s;
  return c_make((1 + t * t) * cosh(z.re) * s / scale, t / scale);
}
)"},
    {"c_sin", "FUNCTION c_number c_sin(c_number z) { return c_over_i(c_sinh(c_times_i(z))); }\n"},
    {"c_cos", "FUNCTION c_number c_cos(c_number z) { return c_cosh(c_times_i(z)); }\n"},
    {"c_tan", "FUNCTION c_number c_tan(c_number z) { return c_over_i(c_tanh(c_times_i(z))); }\n"},
    {"c_asin", R"(FUNCTION c_number c_asin(c_number z) {
  if (c_is_huge(z)) return c_make(atan2(z.re, fabs(z.im)), copysign(c_log_twice(z), z.im));
  if (z.re == 0) return c_make(z.re, asinh(z.im));
  const c_number a = c_sqrt(c_make(1 - z.re, -z.im)), b = c_sqrt(c_make(1 + z.re, z.im));
  return c_make(atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re));
}
)"},
    {"c_acos", R"(FUNCTION c_number c_acos(c_number z) {
  if (c_is_huge(z)) return c_make(atan2(fabs(z.im), z.re), -copysign(c_log_twice(z), z.im));
  if (z.re == 0) return c_make(c_right_angle(1), -asinh(z.im));
  const c_number a = c_sqrt(c_make(1 - z.re, -z.im)), b = c_sqrt(c_make(1 + z.re, z.im));
  return c_make(2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re));
}
)"},
    {"c_acosh", R"(FUNCTION c_number c_acosh(c_number z) {
  if (c_is_huge(z)) return c_make(c_log_twice(z), atan2(z.im, z.re));
  if (z.re == 0) return c_make(asinh(fabs(z.im)), c_right_angle(z.im));
  const c_number a = c_sqrt(c_make(z.re - 1, z.im)), b = c_sqrt(c_make(z.re + 1, z.im));
  return c_make(asinh(a.re * b.re + a.im * b.im), 2 * atan2(a.im, b.re));
}
)"},
    {"c_atanh", R"(FUNCTION c_number c_atanh(c_number z) {
  if (z.re == 0) return c_make(z.re, atan(z.im));
  if (c_is_huge(z)) {
    const c_part size = hypot(z.re / 2, z.im / 2);
    if (isinf(size)) return c_make(copysign((c_part)0, z.re), z.im != z.im ? z.im : c_right_angle(z.im));
    return c_make(z.re / 4 / size / size, c_right_angle(z.im) - z.im / 4 / size / size);
  }
  if (fabs(z.re) == 1 && z.im != 0 && fabs(z.im) < 1e-18f)
    return c_make(z.re * (log((c_part)2) - log(fabs(z.im))) / 2, c_right_angle(z.im) / 2);
  const c_part x = fabs(z.re), y = z.im;
  return c_make(copysign(log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.re),
                atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}
)"},
    {"c_asinh",
     "FUNCTION c_number c_asinh(c_number z) { return c_over_i(c_asin(c_times_i(z))); }\n"},
    {"c_atan",
     "FUNCTION c_number c_atan(c_number z) { return c_over_i(c_atanh(c_times_i(z))); }\n"},
};

// Puts those of `definitions` that `code` or `library` calls in front of `library`.
void add_called(std::span<const Definition> definitions, int width, std::string_view code,
                std::string& library) {
  for (std::size_t i = definitions.size(); i-- > 0;) {
    const std::string call = for_width(definitions[i].name, width) + '(';
    if (code.find(call) != std::string_view::npos || library.find(call) != std::string::npos) {
      library.insert(0, for_width(definitions[i].text, width));
    }
  }
}

}  // namespace

std::string for_width(std::string_view code, int width) {
  std::string named;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const bool begins_name = i == 0 || (std::isalnum(code[i - 1]) == 0 && code[i - 1] != '_');
    named += code[i];
    if (begins_name && code.substr(i).starts_with("c_")) named += std::to_string(width);
  }
  return named;
}

std::string library_for(std::string_view code) {
  std::string library;
  for (const auto& [width, basics] : {std::pair(32, kComplex32), {64, kComplex64}}) {
    if (code.find(for_width("c_number", width)) == std::string_view::npos) continue;
    add_called(kComplexDefinitions, width, code, library);
    library.insert(0, for_width(basics, width));
  }
  add_called(kDefinitions, 0, code, library);
  return library;
}

}  // namespace plica::gpu
