#include "value_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "ranges.h"

namespace plica::cli {
namespace {

// Adding less to the largest float16 rounds back to it, and wider types have more room still.
constexpr double kHarmlessShift = 15;

// One number, or one for each index of an axis.
struct Numbers {
  explicit Numbers(Text text) {
    const std::size_t at = text.find('@');
    if (at != Text::npos) axis = integer(trimmed(text.substr(at + 1)));
    for (const Text field : split(text.substr(0, at), ',')) values.push_back(number(field));
    if (values.empty()) throw UsageError("there is no number");
  }

  // The operand that stands beside `tensor`.
  TensorOrScalar beside(const Tensor& tensor) const {
    if (values.size() == 1) return values[0];
    if (tensor.dim(axis) != std::ssize(values)) {
      throw ValueError(
          fmt::format("there are {} numbers, but axis {} of {} has size {}; name the axis with @",
                      values.size(), axis, to_string(tensor.shape()), tensor.dim(axis)));
    }
    Shape shape(tensor.ndim(), 1);
    shape[axis < 0 ? axis + tensor.ndim() : axis] = std::ssize(values);
    const Tensor line = empty({std::ssize(values)}, tensor.dtype());
    for (Index i = 0; i < line.size(); ++i) line.set({i}, values[i]);
    return line.to(tensor.device()).reshape(shape);
  }

  template <class Test>
  bool all_are(const Test& test) const {
    return std::ranges::all_of(values,
                               [&](const Scalar& value) { return test(value.as<double>()); });
  }

  std::vector<Scalar> values;
  Index axis = -1;
};

// Integers become floats first, so that none wraps. Numbers up to `harmless` cannot overflow.
Step arithmetic_step(const char* flag, Text text, detail::Binary operation, double harmless) {
  const Numbers numbers(text);
  if (!numbers.all_are([](double number) { return std::isfinite(number); }))
    throw UsageError("a number is not finite");
  const auto apply = [=](const Tensor& tensor) {
    const DType dtype =
        is_inexact(tensor.dtype()) ? tensor.dtype() : result_type(tensor.dtype(), float32);
    // A result may fit the type even if the number does not.
    const bool fits = numbers.all_are([&](double number) { return is_normal_in(dtype, number); });
    const DType working = fits ? dtype : result_type(dtype, float64);
    const Tensor x = tensor.dtype() == working ? tensor : tensor.astype(working);
    const Tensor results = operation(x, numbers.beside(x));
    return working == dtype ? results : results.astype(dtype);
  };
  const bool is_harmless =
      numbers.all_are([=](double number) { return std::abs(number) <= harmless; });
  return {
      .apply = apply,
      .may_lose = [=](DType) { return !is_harmless; },
      .check =
          [=](const Tensor& tensor) {
            const Tensor results = apply(tensor);
            const std::string value = first_marked(tensor, overflowed(tensor, results));
            if (value.empty()) return;
            throw OverflowError(fmt::format("{} takes {} beyond {}; --cast to a wider type first",
                                            flag, value, name(results.dtype())));
          },
      .shows_loss = [](DType) { return true; }};
}

}  // namespace

Step cast_step(Text text) {
  const std::size_t at = text.find('@');
  const DType to = element_type(trimmed(text.substr(0, at)));
  Step step{.apply = [=](const Tensor& tensor) { return tensor.astype(to); },
            .hides_loss = !is_inexact(to)};
  if (is_inexact(to))
    step.prefers = [=](DType from) { return kind(from) == Kind::Float || kind(from) == kind(to); };
  if (at != Text::npos) {
    if (trimmed(text.substr(at + 1)) != "saturate") throw UsageError("only saturate can follow @");
    step.apply = [=](const Tensor& tensor) { return saturated(to, tensor); };
    step.hides_loss = true;
    return step;
  }
  step.may_lose = [=](DType from) { return !holds_all(to, from); };
  step.check = [=](const Tensor& tensor) {
    const std::string value = first_marked(tensor, beyond(to, tensor));
    if (value.empty()) return;
    throw OverflowError(
        fmt::format("{0} cannot hold {1}; cast to a wider type, or clamp with --cast {0}@saturate",
                    name(to), value));
  };
  // A lost imaginary part leaves no trace.
  step.shows_loss = [=](DType from) {
    return is_inexact(to) && (kind(from) != Kind::Complex || kind(to) == Kind::Complex);
  };
  return step;
}

Step scale_step(Text text) { return arithmetic_step("--scale", text, multiply, 1); }
Step shift_step(Text text) { return arithmetic_step("--shift", text, add, kHarmlessShift); }

}  // namespace plica::cli
