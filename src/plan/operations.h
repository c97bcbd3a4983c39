// The element-wise operations. The front end, the CPU's kernels, the GPU's source and the Python
// module all read this table; a new row also needs a declaration in <plica/math.h>.
#pragma once

#include <plica/dtype.h>

#include <cstdint>
#include <string_view>

#include "base/kinds.h"

// A row is X(name, arity, takes, gives, kernel, whole, real, complex, description).
//
// The three formulas are for bools and integers, floats, and complex numbers, or `none`. They are
// both C++ and a GPU's C, in these words:
//   a, b, c      the operands, of type T; t and u are spare
//   W            an unsigned type that holds T, in which arithmetic wraps
//   bits, ones   the width of T, and its value with all of them set; is_signed
//   x, y, p, q   the parts of complex a and b, which then have type T; c_make builds a result
// They may call C's mathematical functions, and those that cpu/formulas.h and gpu/library.cpp
// both define.
// clang-format off
#define PLICA_FOR_EACH_OPERATION(X)                                                                \
  X(abs, 1, kAny, kReal, kLoop, (a < 0 ? 0 - (W)a : (W)a), (fabs(a)), (hypot(x, y)),               \
    "The magnitude")                                                                               \
  X(acos, 1, kFloats, kSame, kDear, none, (acos(a)), (c_acos(a)), "The inverse cosine")            \
  X(acosh, 1, kFloats, kSame, kDear, none, (acosh(a)), (c_acosh(a)),                               \
    "The inverse hyperbolic cosine")                                                               \
  X(add, 2, kAny, kSame, kModular, ((W)a + (W)b), (a + b), (c_make(x + p, y + q)), "The sum")      \
  X(asin, 1, kFloats, kSame, kDear, none, (asin(a)), (c_asin(a)), "The inverse sine")              \
  X(asinh, 1, kFloats, kSame, kDear, none, (asinh(a)), (c_asinh(a)),                               \
    "The inverse hyperbolic sine")                                                                 \
  X(atan, 1, kFloats, kSame, kDear, none, (atan(a)), (c_atan(a)), "The inverse tangent")           \
  X(atan2, 2, kFloats, kSame, kDear, none, (atan2(a, b)), none,                                    \
    "The angle of the point (x2, x1)")                                                             \
  X(atanh, 1, kFloats, kSame, kDear, none, (atanh(a)), (c_atanh(a)),                               \
    "The inverse hyperbolic tangent")                                                              \
  X(bitwise_and, 2, kAny, kSame, kModular, (a & b), none, none, "The bits that both have")         \
  X(bitwise_invert, 1, kAny, kSame, kModular, (a ^ ones), none, none, "Every bit flipped")         \
  X(bitwise_left_shift, 2, kCounts, kSame, kLoop, ((W)b < bits ? (W)a << b : 0), none, none,       \
    "x1 shifted left by x2 bits")                                                                  \
  X(bitwise_or, 2, kAny, kSame, kModular, (a | b), none, none, "The bits that either has")         \
  X(bitwise_right_shift, 2, kCounts, kSame, kLoop,                                                 \
    ((W)b < bits ? (T)(a >> b) : a < 0 ? ones : (T)0), none, none, "x1 shifted right by x2 bits")  \
  X(bitwise_xor, 2, kAny, kSame, kModular, (a ^ b), none, none, "The bits that differ")            \
  X(ceil, 1, kAny, kSame, kLoop, (a), (ceil(a)), none, "The next whole number upwards")            \
  X(conj, 1, kCounts, kSame, kLoop, (a), (a), (c_make(x, -y)), "The complex conjugate")            \
  X(copysign, 2, kFloats, kSame, kLoop, none, (copysign(a, b)), none, "x1 with the sign of x2")    \
  X(cos, 1, kFloats, kSame, kDear, none, (cos(a)), (c_cos(a)), "The cosine")                       \
  X(cosh, 1, kFloats, kSame, kDear, none, (cosh(a)), (c_cosh(a)), "The hyperbolic cosine")         \
  X(divide, 2, kRatios, kSame, kLoop, none, (a / b), (c_divide(a, b)), "The quotient")             \
  X(equal, 2, kAny, kBool, kModular, (a == b), (a == b), (x == p && y == q), "Whether x1 == x2")   \
  X(erf, 1, kFloats, kSame, kDear, none, (erf(a)), none, "The error function")                     \
  X(exp, 1, kFloats, kSame, kDear, none, (exp(a)), (c_exp(a)), "e to the power x")                 \
  X(expm1, 1, kFloats, kSame, kDear, none, (expm1(a)),                                             \
    (fabs(x) < 1 && isfinite(y)                                                                    \
         ? (t = sin(y / 2), c_make(expm1(x) * cos(y) - 2 * t * t, exp(x) * sin(y)))                \
         : (a = c_exp(a), c_make(c_real(a) - 1, c_imag(a)))),                                      \
    "exp(x) - 1, precise near 0")                                                                  \
  X(floor, 1, kAny, kSame, kLoop, (a), (floor(a)), none, "The next whole number downwards")        \
  X(floor_divide, 2, kCounts, kSame, kDear,                                                        \
    (b == 0 ? (T)0 : is_signed && b == ones ? (T)(0 - (W)a)                                        \
            : (T)(a / b - (a % b != 0 && (a < 0) != (b < 0)))),                                    \
    (b == 0 ? a / b : (t = fmod(a, b), u = (a - t) / b - (t != 0 && (t < 0) != (b < 0)),           \
                       u == 0 ? copysign((T)0, a / b) : floor(u) + (2 * (u - floor(u)) > 1))),     \
    none, "The quotient, rounded down; 0 for an integer divided by 0")                             \
  X(greater, 2, kAny, kBool, kLoop, (a > b), (a > b), none, "Whether x1 > x2")                     \
  X(greater_equal, 2, kAny, kBool, kLoop, (a >= b), (a >= b), none, "Whether x1 >= x2")            \
  X(hypot, 2, kFloats, kSame, kDear, none, (hypot(a, b)), none, "The length of (x1, x2)")          \
  X(imag, 1, kAny, kReal, kLoop, (0), (0), (y), "The imaginary part")                              \
  X(isfinite, 1, kAny, kBool, kLoop, (1), (isfinite(a)), (isfinite(x) && isfinite(y)),             \
    "Whether x is neither infinite nor NaN")                                                       \
  X(isinf, 1, kAny, kBool, kLoop, (0), (isinf(a)), (isinf(x) || isinf(y)),                         \
    "Whether x is infinite")                                                                       \
  X(isnan, 1, kAny, kBool, kLoop, (0), (a != a), (x != x || y != y), "Whether x is NaN")           \
  X(less, 2, kAny, kBool, kLoop, (a < b), (a < b), none, "Whether x1 < x2")                        \
  X(less_equal, 2, kAny, kBool, kLoop, (a <= b), (a <= b), none, "Whether x1 <= x2")               \
  X(log, 1, kFloats, kSame, kDear, none, (log(a)), (c_log(a)), "The natural logarithm")            \
  X(log10, 1, kFloats, kSame, kDear, none, (log10(a)),                                             \
    (a = c_log(a), t = log((T)10),                                                                 \
     c_make(x == 0 || y == 0 ? log10(fabs(x + y)) : c_real(a) / t, c_imag(a) / t)),                \
    "The logarithm to base 10")                                                                    \
  X(log1p, 1, kFloats, kSame, kDear, none, (log1p(a)),                                             \
    (2 * hypot(x, y) < 1 ? c_make(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x))                 \
                         : c_log(c_make(1 + x, y))),                                               \
    "log(1 + x), precise near 0")                                                                  \
  X(log2, 1, kFloats, kSame, kDear, none, (log2(a)),                                               \
    (a = c_log(a), t = log((T)2),                                                                  \
     c_make(x == 0 || y == 0 ? log2(fabs(x + y)) : c_real(a) / t, c_imag(a) / t)),                 \
    "The logarithm to base 2")                                                                     \
  X(logaddexp, 2, kFloats, kSame, kDear, none,                                                     \
    (a == b ? a + log((T)2) : (a > b ? a : b) + log1p(exp(-fabs(a - b)))), none,                   \
    "log(exp(x1) + exp(x2)), without overflow")                                                    \
  X(logical_and, 2, kTruths, kSame, kLoop, (a & b), none, none, "Whether both are true")           \
  X(logical_not, 1, kTruths, kSame, kLoop, (a ^ ones), none, none, "Whether x is false")           \
  X(logical_or, 2, kTruths, kSame, kLoop, (a | b), none, none, "Whether either is true")           \
  X(logical_xor, 2, kTruths, kSame, kLoop, (a ^ b), none, none, "Whether just one is true")        \
  X(maximum, 2, kAny, kSame, kLoop, (a > b ? a : b), (t = a > b ? a : b, a != a ? a : t), none,    \
    "The larger, or NaN if either is")                                                             \
  X(minimum, 2, kAny, kSame, kLoop, (a < b ? a : b), (t = a < b ? a : b, a != a ? a : t), none,    \
    "The smaller, or NaN if either is")                                                            \
  X(multiply, 2, kAny, kSame, kModular, ((W)a * (W)b), (a * b),                                    \
    (c_make(x * p - y * q, x * q + y * p)), "The product")                                         \
  X(negative, 1, kNumbers, kSame, kModular, (0 - (W)a), (-a), (c_make(-x, -y)), "-x")              \
  X(nextafter, 2, kFloats, kSame, kDear, none, (nextafter(a, b)), none,                            \
    "The float next to x1, towards x2")                                                            \
  X(not_equal, 2, kAny, kBool, kModular, (a != b), (a != b), (x != p || y != q), "Whether x1 != x2")\
  X(positive, 1, kNumbers, kSame, kLoop, (a), (a), (a), "+x")                                      \
  X(pow, 2, kCounts, kSame, kDear,                                                                 \
    (b >= 0 ? whole_power(a, b) : a == 1 || a == ones ? whole_power(a, b & 1) : 0), (pow(a, b)),   \
    (p == 0 && q == 0 ? c_make(1, 0) : c_pow(a, b)), "x1 to the power x2")                         \
  X(real, 1, kAny, kReal, kLoop, (a), (a), (x), "The real part")                                   \
  X(reciprocal, 1, kCounts, kSame, kLoop, (a == 1 || (is_signed && a == ones) ? a : (T)0),         \
    (1 / a), (c_divide(c_make(1, 0), a)), "1 / x")                                                 \
  X(remainder, 2, kCounts, kSame, kDear,                                                           \
    (b == 0 || (is_signed && b == ones) ? (T)0                                                     \
         : (t = a % b, t != 0 && (t < 0) != (b < 0) ? (T)(t + b) : t)),                            \
    (t = fmod(a, b), t == 0 ? copysign((T)0, b) : (t < 0) != (b < 0) ? t + b : t), none,           \
    "The remainder, with the sign of x2; 0 for an integer divided by 0")                           \
  X(round, 1, kAny, kSame, kLoop, (a), (rint(a)), (c_make(rint(x), rint(y))),                      \
    "The nearest whole number, and the even one at a tie")                                         \
  X(sign, 1, kNumbers, kSame, kLoop, ((a > 0) - (a < 0)),                                          \
    (a > 0 ? (T)1 : a < 0 ? (T)-1 : fabs(a)),                                                      \
    (t = hypot(x, y), t == 0 ? c_make(0, 0) : c_make(x / t, y / t)), "x / abs(x), or 0")           \
  X(signbit, 1, kFloats, kBool, kLoop, none, (copysign((T)1, a) < 0), none,                        \
    "Whether the sign bit is set")                                                                 \
  X(sin, 1, kFloats, kSame, kDear, none, (sin(a)), (c_sin(a)), "The sine")                         \
  X(sinh, 1, kFloats, kSame, kDear, none, (sinh(a)), (c_sinh(a)), "The hyperbolic sine")           \
  X(sqrt, 1, kFloats, kSame, kLoop, none, (sqrt(a)), (c_sqrt(a)), "The square root")               \
  X(square, 1, kCounts, kSame, kModular, ((W)a * (W)a), (a * a),                                   \
    (c_make(x * x - y * y, x * y + y * x)), "x * x")                                               \
  X(subtract, 2, kNumbers, kSame, kModular, ((W)a - (W)b), (a - b), (c_make(x - p, y - q)),        \
    "The difference")                                                                              \
  X(tan, 1, kFloats, kSame, kDear, none, (tan(a)), (c_tan(a)), "The tangent")                      \
  X(tanh, 1, kFloats, kSame, kDear, none, /* Some devices never reach 1 */                         \
    (fabs(a) >= (sizeof(T) == 4 ? 10 : 20) ? copysign((T)1, a) : tanh(a)), (c_tanh(a)),            \
    "The hyperbolic tangent")                                                                      \
  X(trunc, 1, kAny, kSame, kLoop, (a), (trunc(a)), none, "x without its fraction")                 \
  X(where, 3, kAny, kSame, kModular, (a ? b : c), (a ? b : c), (a ? b : c),                        \
    "x1 where the condition holds, and else x2")
// clang-format on

namespace plica::plan {

enum class Operation : std::uint8_t {
#define PLICA_X(name, ...) name,
  PLICA_FOR_EACH_OPERATION(PLICA_X)
#undef PLICA_X
      cast  // It has no row: base/convert.h defines it.
};

// What becomes of bools and integers, once the operands have one type.
enum class Takes : std::uint8_t {
  kAny,
  kNumbers,  // Bools are refused.
  kCounts,   // Bools become int8.
  kFloats,   // Both become the smallest float that holds them.
  kRatios,   // Both become float64.
  kTruths,   // Every type becomes bool.
};

enum class Gives : std::uint8_t { kSame, kBool, kReal };

// How the CPU runs it.
enum class Kernel : std::uint8_t {
  kLoop,     // The compiler vectorises the formula, for each instruction set.
  kModular,  // The same, and signed integers give the bits that unsigned ones do, so share their
             // code.
  kDear,     // The formula runs element by element, unless the back end has vector code for it.
};

struct Definition {
  const char* name;
  int arity;  // The first of three operands is a bool.
  Takes takes;
  Gives gives;
  Kernel kernel;
  std::string_view formulas[3];
  const char* description;

  constexpr std::string_view formula(DType type) const {
    return formulas[kind(type) == Kind::Complex ? 2 : kind(type) == Kind::Float ? 1 : 0];
  }
  constexpr bool is_defined(DType type) const { return formula(type) != "none"; }
  constexpr bool is_constant(DType type) const {
    return formula(type) == "(0)" || formula(type) == "(1)";
  }
  constexpr bool changes_nothing(DType type) const { return formula(type) == "(a)"; }
};

inline constexpr Definition kDefinitions[] = {
#define PLICA_X(name, arity, takes, gives, kernel, whole, real, complex, description)        \
  {#name,      arity, Takes::takes, Gives::gives, Kernel::kernel, {#whole, #real, #complex}, \
   description},
    PLICA_FOR_EACH_OPERATION(PLICA_X)
#undef PLICA_X
};

constexpr const Definition& definition(Operation operation) {
  return kDefinitions[static_cast<int>(operation)];
}

constexpr int arity(Operation operation) {
  return operation == Operation::cast ? 1 : definition(operation).arity;
}

// The type that a plan computes `type` in.
constexpr DType working_type(DType type) { return is_small_float(type) ? float32 : type; }

constexpr DType result_of(Operation operation, DType type) {
  const Gives gives = definition(operation).gives;
  return gives == Gives::kSame ? type : gives == Gives::kBool ? bool_ : real_type(type);
}

// Whether a plan can have a step with this operation on this type.
constexpr bool has_step(Operation operation, DType type) {
  const Definition& row = definition(operation);
  if (!row.is_defined(type) || row.changes_nothing(type) || row.is_constant(type) ||
      is_small_float(type))
    return false;
  return type == bool_ ? row.takes == Takes::kAny || row.takes == Takes::kTruths
                       : row.takes != Takes::kTruths;
}

// Roughly, in additions.
constexpr int cost_of(Operation operation) {
  if (operation == Operation::cast) return 1;
  if (operation == Operation::divide || operation == Operation::sqrt) return 3;
  return definition(operation).kernel == Kernel::kDear ? 12 : 1;
}

}  // namespace plica::plan
