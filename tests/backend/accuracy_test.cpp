// The error of the transcendental functions over their whole range, against long double. The tests
// print what they measure.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "backend/cpu/kernels.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

constexpr long double kDeviceUlps = 5;  // The most that OpenCL allows any of these.

// The bounds are those that NumPy 2.4 tests itself to, in steps from the correctly rounded result.
// The error may so be half an ULP more.
struct Function {
  const char* name;
  Tensor (*ours)(Tensor);
  long double (*exact)(long double);
  int float_bound;
  int double_bound = 1;
};

#define PLICA_X(name, ...) {#name, plica::name, name##l, __VA_ARGS__}
const Function kFunctions[] = {
    PLICA_X(acos, 3),    PLICA_X(acosh, 2), PLICA_X(asin, 4),    PLICA_X(asinh, 2),
    PLICA_X(atan, 3),    PLICA_X(atanh, 2), PLICA_X(cos, 2),     PLICA_X(cosh, 3),
    PLICA_X(exp, 3),     PLICA_X(expm1, 3), PLICA_X(log, 4),     PLICA_X(log10, 4),
    PLICA_X(log1p, 2),   PLICA_X(log2, 3),  PLICA_X(sin, 2),     PLICA_X(sinh, 2),
    PLICA_X(sqrt, 0, 0), PLICA_X(tan, 4),   PLICA_X(tanh, 2, 2), PLICA_X(erf, 1)};
#undef PLICA_X

// NumPy has no table for these. The bounds are in ULP.
struct Binary {
  const char* name;
  Tensor (*ours)(const Tensor&, const Tensor&);
  long double (*exact)(long double, long double);
  long double float_bound;
  long double double_bound;
};

#define PLICA_X(name, ...) \
  {#name, [](const Tensor& a, const Tensor& b) { return plica::name(a, b); }, name##l, __VA_ARGS__}
const Binary kBinaries[] = {
    PLICA_X(atan2, 3.5, 1),
    PLICA_X(hypot, 1, 1),
    PLICA_X(pow, 1, 1),
    {"complex abs",
     [](const Tensor& a, const Tensor& b) {
       return abs(stack({a, b}, 1).bitcast(result_type(a.dtype(), complex64)));
     },
     hypotl, 1.5, 1.5}};
#undef PLICA_X

// Any bits, ordinary magnitudes, and the neighbours of the places where functions change their
// ways.
template <class T, class Bits>
std::vector<T> arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> all = {Limits::quiet_NaN()};
  const auto add_around = [&](T centre) {
    for (const T x :
         {centre, std::nextafter(centre, T{0}), std::nextafter(centre, Limits::infinity())})
      all.insert(all.end(), {x, -x});
  };
  for (const T edge :
       {T{0}, T{1}, Limits::min(), Limits::max(), Limits::infinity(), std::log(Limits::max()),
        std::log(Limits::min()), std::log(Limits::denorm_min())}) {
    add_around(edge);
  }
  for (int i = 1; i < 9000; i += 1 + i / 64)
    add_around(static_cast<T>(i * std::numbers::pi_v<long double> / 2));
  std::mt19937_64 random(0);
  for (int i = 0; i < seeds(6000); ++i) {
    const double fraction = static_cast<double>(random() >> 11) * 0x1p-52 - 1;
    all.insert(all.end(), {std::bit_cast<T>(static_cast<Bits>(random())),
                           static_cast<T>(std::ldexp(fraction, i % 20 - 5)),
                           static_cast<T>(1 + std::ldexp(fraction, -(i % 24)))});
  }
  return all;
}

template <class T>
long double ulps_between(T got, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(exact) || std::isnan(got))
    return std::isnan(exact) == std::isnan(got) ? 0 : INFINITY;
  if (std::signbit(got) != std::signbit(exact)) return INFINITY;
  if (got == rounded) return 0;
  const int exponent = std::max(std::ilogb(exact), std::numeric_limits<T>::min_exponent - 1);
  return std::fabs(got - exact) / std::ldexp(1.0L, exponent + 1 - std::numeric_limits<T>::digits);
}

template <class T, class Bits>
void check_accuracy(Device device, std::size_t stride) {
  const std::vector<T> all = arguments<T, Bits>();
  const Tensor x = asarray(all).to(device);
  for (std::size_t f = 0; f < std::size(kFunctions); f += stride) {
    const std::vector<T> got = kFunctions[f].ours(x).template to_vector<T>();
    std::pair<long double, T> worst = {0, 0};
    for (std::size_t i = 0; i < all.size(); ++i) {
      const long double exact = kFunctions[f].exact(all[i]);
      // PoCL's exp overflows one argument early.
      if (device != Device() && exact > std::numeric_limits<T>::max() / 2) continue;
      if (may_flush(device, all[i]) || may_flush(device, exact)) continue;
      const long double ulps = ulps_between(got[i], exact);
      if (ulps > worst.first) worst = {ulps, all[i]};
    }
    int bound = sizeof(T) == 4 ? kFunctions[f].float_bound : kFunctions[f].double_bound;
    // Without vectors it is the C library's function, in NumPy too.
    if (cpu::instruction_set() == std::string_view("SCALAR") && bound == 1) bound = 2;
    fmt::print("{} {} {:.2f}\n", kFunctions[f].name, name(dtype_of<T>), worst.first);
    EXPECT_LE(worst.first, device == Device() ? bound + 0.501L : kDeviceUlps)
        << kFunctions[f].name << " of " << to_string(Scalar(worst.second)) << " as "
        << name(dtype_of<T>);
  }
}

// A device's functions are its maker's, so a few show that they are called rightly.
TEST_P(Contract, TranscendentalFunctionsKeepTheirErrorBound) {
  const std::size_t stride = device() == Device() ? 1 : 8;
  check_accuracy<float, std::uint32_t>(device(), stride);
  check_accuracy<double, std::uint64_t>(device(), stride);
}

template <class T, class Bits>
void check_binary_accuracy() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> first = arguments<T, Bits>();
  std::vector<T> second = first;
  std::shuffle(second.begin(), second.end(), std::mt19937_64(1));
  const T edges[] = {0,
                     0.5,
                     1,
                     2,
                     3,
                     Limits::denorm_min(),
                     Limits::min(),
                     Limits::max(),
                     Limits::infinity(),
                     Limits::quiet_NaN()};
  for (const T a : edges) {
    for (const T b : edges) {
      first.insert(first.end(), {a, a, -a, -a});
      second.insert(second.end(), {b, -b, b, -b});
    }
  }
  // A signalling NaN would become quiet on its way to long double.
  for (std::vector<T>* const all : {&first, &second})
    std::ranges::replace_if(*all, [](T x) { return std::isnan(x); }, Limits::quiet_NaN());
  for (const Binary& function : kBinaries) {
    const std::vector<T> got =
        function.ours(asarray(first), asarray(second)).template to_vector<T>();
    std::pair<long double, std::size_t> worst = {0, 0};
    for (std::size_t i = 0; i < got.size(); ++i)
      worst = std::max(worst, {ulps_between(got[i], function.exact(first[i], second[i])), i});
    fmt::print("{} {} {:.2f}\n", function.name, name(dtype_of<T>), worst.first);
    EXPECT_LE(worst.first, sizeof(T) == 4 ? function.float_bound : function.double_bound)
        << fmt::format("{} of {} and {} as {}", function.name, first[worst.second],
                       second[worst.second], name(dtype_of<T>));
  }
}

TEST_P(Contract, FunctionsOfTwoFloatsKeepTheirErrorBound) {
  if (device() != Device()) GTEST_SKIP() << "a device's bounds are its maker's";
  check_binary_accuracy<float, std::uint32_t>();
  check_binary_accuracy<double, std::uint64_t>();
}

// Arguments at which users know the result: those of the C library's that are whole numbers or the
// argument itself.
template <class T>
std::vector<T> landmarks(std::string_view function) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> all = {0, 1, 4, 9, 100, 1e-10F, 1e-20F, Limits::min(), Limits::infinity()};
  if (function == "log2") {
    for (int k = Limits::min_exponent - Limits::digits; k < Limits::max_exponent; ++k)
      all.push_back(std::ldexp(T{1}, k));
  } else if (function == "log10") {
    for (int k = Limits::min_exponent10; k <= Limits::max_exponent10; ++k)
      all.push_back(static_cast<T>(powl(10, k)));
  } else if (function == "sin" || function == "cos") {
    for (int k = 1; k < 400; ++k) all.push_back(static_cast<T>(k * std::numbers::pi_v<T> / 2));
  }
  for (std::size_t i = all.size(); i-- > 0;) all.push_back(-all[i]);
  return all;
}

template <class T>
void check_landmarks(Device device) {
  for (const Function& function : kFunctions) {
    const std::string_view label = function.name;
    // Each costs a device a compilation.
    if (device != Device() && label != "cos" && label != "log2" && label != "tanh") continue;
    const std::vector<T> all = landmarks<T>(label);
    const std::vector<T> got = function.ours(asarray(all).to(device)).template to_vector<T>();
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto right = static_cast<T>(function.exact(all[i]));
      if (right != all[i] && (right != std::round(right) || std::fabs(right) > 2000)) continue;
      if (may_flush(device, all[i])) continue;
      EXPECT_EQ(got[i], right) << label << " of " << to_string(Scalar(all[i])) << " as "
                               << name(dtype_of<T>);
    }
  }
  if (device != Device()) return;
  constexpr T kPi = std::numbers::pi_v<T>;
  const Tensor ends = asarray(std::vector<T>{1, -1});
  EXPECT_EQ(exp(ends).at<T>({0}), std::numbers::e_v<T>);
  EXPECT_EQ(acos(ends).to_vector<T>(), (std::vector<T>{0, kPi}));
  EXPECT_EQ(asin(ends).to_vector<T>(), (std::vector<T>{kPi / 2, -kPi / 2}));
  EXPECT_EQ(atan(ends).to_vector<T>(), (std::vector<T>{kPi / 4, -kPi / 4}));
}

TEST_P(Contract, TranscendentalFunctionsAreExactAtTheirLandmarks) {
  check_landmarks<float>(device());
  check_landmarks<double>(device());
}

TEST_P(Contract, SineAndCosineNeverPassOne) {
  const Tensor near = linspace(-1e-3, 1e-3, 201).reshape({-1, 1});
  const Tensor x = (arange(400) * (std::numbers::pi / 2) + near).astype(float32).to(device());
  EXPECT_EQ(max(maximum(abs(sin(x)), abs(cos(x)))).item<float>(), 1);
}

}  // namespace
}  // namespace plica::testing
