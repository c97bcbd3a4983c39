// Checks the operands of an element-wise operation, settles its type and defers it.
#include "ops/elementwise.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "base/fail.h"
#include "base/shapes.h"
#include "graph/kinds/arithmetic.h"
#include "ops/at_once.h"
#include "ops/devices.h"
#include "ops/joins.h"
#include "ops/promotion.h"
#include "ops/scalars.h"

namespace plica {
namespace {

using plan::Operation;
using plan::Takes;
using Operands = std::span<const TensorOrScalar>;

DType common_type(const char* operation, Operands operands) {
  std::optional<DType> type;
  for (const TensorOrScalar& operand : operands) {
    if (operand.tensor() == nullptr) continue;
    const DType own = operand.tensor()->dtype();
    check_computable(operation, own);
    type = result_type(type.value_or(own), own);
  }
  for (const TensorOrScalar& operand : operands) {
    if (operand.tensor() != nullptr) continue;
    type = result_type(type.value_or(default_type(operand.number())), operand.number());
  }
  return type.value_or(bool_);
}

DType type_for(const plan::Definition& row, Operands operands) {
  DType type = common_type(row.name, operands);
  if (row.takes == Takes::kTruths) return bool_;
  if (row.takes == Takes::kCounts && type == bool_) type = int8;
  if (row.takes == Takes::kFloats && is_whole(type)) type = result_type(type, float16);
  if (row.takes == Takes::kRatios && is_whole(type)) type = float64;
  if (!row.is_defined(type) || (row.takes == Takes::kNumbers && type == bool_)) {
    fail<TypeError>("{}: it is not defined for {}; convert with astype first", row.name,
                    name(type));
  }
  return type;
}

// The operands on their one device, in their one shape.
struct Frame {
  Frame(const char* operation, Operands operands) {
    const Tensor* first = nullptr;
    for (const TensorOrScalar& operand : operands) {
      const Tensor* const tensor = operand.tensor();
      if (tensor == nullptr) continue;
      Internals::handle(operation, *tensor);
      if (first != nullptr) check_same_device(operation, *first, *tensor);
      check_supported(operation, device = tensor->device(), {tensor->dtype()});
      shape =
          first != nullptr ? broadcast_shapes(operation, shape, tensor->shape()) : tensor->shape();
      if (first == nullptr) first = tensor;
    }
  }

  Shape shape;
  Device device;
};

// A number is rounded to `type`, and then held in the type that the work is done in.
Operand operand_for(const char* operation, const TensorOrScalar& given, DType type,
                    const Frame& frame) {
  if (given.tensor() == nullptr) {
    const Scalar number = converted(operation, given.number(), type).to(plan::working_type(type));
    return {Source::holding(Backend::of(frame.device), number),
            Layout(frame.shape, Strides(frame.shape.size(), 0)), number.dtype()};
  }
  Operand operand = Internals::operand(operation, *given.tensor());
  if (operand.layout.shape() != frame.shape) operand.layout = operand.layout.expand(frame.shape);
  return operand;
}

bool is_comparison(const plan::Definition& row) {
  return row.arity == 2 && row.gives == plan::Gives::kBool;
}

// Integers compare exactly, also where no one type holds both.
std::optional<Tensor> compare_integers(Operation operation, Operands operands) {
  const auto type_of = [&](std::size_t i) {
    return operands[i].tensor() != nullptr ? operands[i].tensor()->dtype()
                                           : default_type(operands[i].number());
  };
  if (!is_integer(type_of(0)) || !is_integer(type_of(1))) return std::nullopt;
  for (std::size_t i = 0; i < 2; ++i) {
    const Tensor* const other = operands[1 - i].tensor();
    if (other == nullptr) continue;
    const bool is_number = operands[i].tensor() == nullptr;
    if (is_number ? fits(operands[i].number(), other->dtype())
                  : kind(type_of(i)) != Kind::Signed || other->dtype() != uint64)
      continue;
    const Fuse scope;
    std::vector<TensorOrScalar> changed(operands.begin(), operands.end());
    if (is_number) {
      changed[i] = scalar_tensor("compare", operands[i].number(), type_of(i), other->device());
      return plica::apply(operation, changed);
    }
    // A negative number is less than any of the others, as 0 is less than 1.
    std::vector<TensorOrScalar> stand_ins = {1, 1};
    stand_ins[i] = 0;
    changed[i] = operands[i].tensor()->astype(uint64);
    return where(*operands[i].tensor() < 0, plica::apply(operation, stand_ins).item(),
                 plica::apply(operation, changed));
  }
  return std::nullopt;
}

// The usual exponents are a few products, or a root.
std::optional<Tensor> simple_power(Operands operands, DType type) {
  if (operands[0].tensor() == nullptr || operands[1].tensor() != nullptr) return std::nullopt;
  const auto exponent = operands[1].number().as<std::complex<double>>();
  if (is_whole(type) && exponent.real() < 0) {
    fail("pow: integers have no negative powers, such as {}; use a float",
         to_string(operands[1].number()));
  }
  const Fuse scope;
  const auto base = [&] { return as_type(*operands[0].tensor(), type); };
  if (exponent == 1.0) return base().astype(type);
  if (exponent == 2.0) return square(base());
  if (exponent == -1.0) return reciprocal(base());
  // A power of -0 is 0, and of minus infinity, infinity.
  if (exponent == 0.5 && kind(type) == Kind::Float)
    return where(isinf(base()), INFINITY, sqrt(base()) + 0);
  if (is_small_float(type)) return std::nullopt;  // Each product would be rounded.
  if (exponent == 3.0) return square(base()) * base();
  return exponent == 4.0 ? std::optional(square(square(base()))) : std::nullopt;
}

// Whether rounding to `type` would make a part of the number infinite, or 0.
bool is_lost(const Scalar& number, DType type, Device device) {
  if (is_whole(type) || real_type(type) == float64) return false;
  const auto given = number.as<std::complex<double>>();
  const auto held = number.to(type).as<std::complex<double>>();
  const bool flushes = !Backend::of(device).facts().has_subnormals;
  const auto differ = [&](double a, double b) {
    if (flushes && std::abs(b) < std::numeric_limits<float>::min()) b = 0;
    return a != b && (b == 0 || std::isinf(b));
  };
  return differ(given.real(), held.real()) || differ(given.imag(), held.imag());
}

// Where `type` would lose a number, the work is done in a wider one and only its result is rounded.
std::optional<Tensor> keep_lost_number(Operation operation, Operands operands, DType type,
                                       Device device) {
  // These only choose among their operands, so it is the same whenever they round.
  using enum Operation;
  if (operation == where || operation == minimum || operation == maximum || operation == copysign)
    return std::nullopt;
  const char* const label = plan::definition(operation).name;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Scalar& number = operands[i].number();
    if (operands[i].tensor() != nullptr || !is_lost(number, type, device)) continue;
    const Fuse scope;
    if (operation == nextafter) {
      if (i == 0) continue;
      const Tensor from = as_type(*operands[0].tensor(), type);
      return plica::nextafter(from, plica::copysign(INFINITY, number - from));
    }
    const DType wide =
        type == float16 && !is_lost(number, float32, device) ? float32 : result_type(type, float64);
    if (!device.supports(wide)) {
      fail<TypeError>("{}: {} cannot hold {}, and {} has no {}; use a number within its range",
                      label, name(type), to_string(number), device.name(), name(wide));
    }
    std::vector<TensorOrScalar> changed(operands.begin(), operands.end());
    changed[i] = scalar_tensor(label, number, wide, device);
    return as_type(plica::apply(operation, changed), plan::result_of(operation, type));
  }
  return std::nullopt;
}

// A step of float32 would round away, so this counts in the bits.
Tensor next_small_float(const Tensor& from, const Tensor& to) {
  const Tensor bits = from.bitcast(int16);
  const Tensor stepped = where((from < to) == (from > 0), bits + 1, bits - 1);
  const Tensor least = (to.bitcast(int16) & INT16_MIN) | 1;
  const Tensor next = where(from == 0, least, stepped).bitcast(from.dtype());
  return where((from < to) | (from > to), next, where(isnan(from), from, to));
}

}  // namespace

Shape broadcast_shapes(const char* operation, const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t i = 1; i <= shorter.size(); ++i) {
    Index& size = shape[shape.size() - i];
    const Index other = shorter[shorter.size() - i];
    if (size != other && size != 1 && other != 1) {
      fail("{}: cannot broadcast {} with {}; from the last axis on, sizes must be equal or 1",
           operation, to_string(a), to_string(b));
    }
    if (size == 1) size = other;
  }
  return shape;
}

Tensor apply(Operation operation, Operands operands) {
  const plan::Definition& row = plan::definition(operation);
  const Frame frame(row.name, operands);
  const Index size = checked_numel(row.name, frame.shape);
  if (is_comparison(row)) {
    if (std::optional<Tensor> result = compare_integers(operation, operands))
      return std::move(*result);
  }
  const std::size_t conditions = row.arity == 3 ? 1 : 0;
  const DType type = type_for(row, std::span(operands).subspan(conditions));
  check_supported(row.name, frame.device, {type});
  if (std::optional<Tensor> result = keep_lost_number(operation, operands, type, frame.device))
    return std::move(*result);
  if (operation == Operation::pow) {
    if (std::optional<Tensor> result = simple_power(operands, type)) return std::move(*result);
  }
  if (row.changes_nothing(type)) return operands[0].tensor()->astype(type);
  if (row.is_constant(type)) {
    const DType result = plan::result_of(operation, type);
    return scalar_tensor(row.name, row.formula(type) == "(1)", result, frame.device)
        .expand(frame.shape)
        .astype(result);
  }

  const auto input = [&](std::size_t i) {
    return operand_for(row.name, operands[i], i < conditions ? bool_ : type, frame);
  };
  if (operation == Operation::nextafter && is_small_float(type)) {
    const Fuse scope;
    return next_small_float(Internals::tensor(input(0)).astype(type),
                            Internals::tensor(input(1)).astype(type));
  }
  if (frame.device == Device()) {
    if (std::optional<Tensor> result = at_once::compute(operation, type, operands, frame.shape))
      return std::move(*result);
  }
  std::vector<Operand> inputs;
  inputs.reserve(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) inputs.push_back(input(i));
  return elementwise_tensor(std::make_unique<Arithmetic>(operation, plan::working_type(type),
                                                         std::move(inputs),
                                                         plan::result_of(operation, type), size));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define PLICA_DEFINE_1(name) \
  Tensor name(Tensor x) { return apply(Operation::name, {std::move(x)}); }
#define PLICA_DEFINE_2(name)                                       \
  Tensor name(TensorOrScalar x1, TensorOrScalar x2) {              \
    return apply(Operation::name, {std::move(x1), std::move(x2)}); \
  }
#define PLICA_DEFINE_3(name)                                                             \
  Tensor name(TensorOrScalar condition, TensorOrScalar x1, TensorOrScalar x2) {          \
    return apply(Operation::name, {std::move(condition), std::move(x1), std::move(x2)}); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define PLICA_X(name, arity, ...) PLICA_DEFINE_##arity(name)
PLICA_FOR_EACH_OPERATION(PLICA_X)

Tensor clip(const Tensor& x, const std::optional<TensorOrScalar>& min,
            const std::optional<TensorOrScalar>& max) {
  const Fuse scope;
  // A bound beyond all that the type can hold changes nothing.
  const auto binds = [&](const TensorOrScalar& bound, double side) {
    const Scalar& number = bound.number();
    return bound.tensor() != nullptr || !is_whole(number.dtype()) || fits(number, x.dtype()) ||
           side * number.as<double>() < 0;
  };
  const bool has_min = min && binds(*min, -1);
  const bool has_max = max && binds(*max, 1);
  if (!has_min && !has_max) return x.astype(x.dtype());
  Tensor result = has_min ? maximum(x, *min) : minimum(x, *max);
  if (has_min && has_max) result = minimum(std::move(result), *max);
  const bool keeps_type = kind(result.dtype()) == kind(x.dtype()) ||
                          (is_integer(result.dtype()) && is_integer(x.dtype()));
  if (is_integer(x.dtype()) && keeps_type && result.dtype() != x.dtype()) {
    // A bound beyond the type must not wrap.
    const int bits = 8 * itemsize(x.dtype()) - (kind(x.dtype()) == Kind::Signed ? 1 : 0);
    const Index highest = (Index{1} << bits) - 1;
    result = clip(result, kind(x.dtype()) == Kind::Signed ? -highest - 1 : 0, highest);
  }
  return keeps_type ? as_type(result, x.dtype()) : result;
}

}  // namespace plica
