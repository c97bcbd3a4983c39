// The CPU's vector kernels, against the formulas that define them.
#include <algorithm>
#include <cstring>

#include "backend/cpu/compute/formulas.h"
#include "ops/elementwise.h"
#include "support/targets.h"

namespace plica::testing {
namespace {

using plan::Operation;

const std::vector<DType> kRealTypes = {bool_,    int8,    uint8,   int16,   uint16,
                                       int32,    uint32,  int64,   uint64,  float16,
                                       bfloat16, float32, float32, float32, float64};

// Small numbers, which are often equal, or else any bits.
Tensor random_values(Random& random, const Shape& shape, DType type) {
  const bool any_bits = random.one_in(3);
  Cells cells(product(shape) * (any_bits ? itemsize(type) : 1));
  for (Index& cell : cells) cell = any_bits ? random.between(0, 255) : random.between(-8, 40);
  if (!any_bits) return (asarray(cells) / 4).astype(type).reshape(shape).copy();
  const Tensor bytes = asarray(cells).astype(uint8).copy();
  return (itemsize(type) == 1 ? bytes : bytes.reshape({-1, itemsize(type)}))
      .bitcast(type)
      .reshape(shape);
}

// Their bits, with one NaN for all and a bool as 0 or 1.
std::vector<std::uint8_t> bits_of(const Tensor& x) {
  const Tensor plain =
      kind(x.dtype()) == Kind::Float ? where(isnan(x), NAN, x) : x.astype(x.dtype());
  return plain.copy().bitcast(uint8).to_vector<std::uint8_t>();
}

// A step of one or two of the known values, or of a number. It throws if the types do not allow it.
using Step = std::function<Tensor(const std::vector<Tensor>& known)>;
Step random_step(Random& random, const std::vector<Tensor>& known) {
  using enum Operation;
  static const std::vector<Operation> kCheap = {add,
                                                subtract,
                                                multiply,
                                                divide,
                                                maximum,
                                                minimum,
                                                equal,
                                                not_equal,
                                                less,
                                                less_equal,
                                                greater,
                                                greater_equal,
                                                bitwise_and,
                                                bitwise_or,
                                                bitwise_xor,
                                                bitwise_invert,
                                                bitwise_left_shift,
                                                bitwise_right_shift,
                                                logical_and,
                                                logical_or,
                                                logical_not,
                                                where,
                                                where,
                                                where,
                                                square,
                                                sqrt,
                                                negative,
                                                abs,
                                                floor,
                                                ceil,
                                                round,
                                                trunc,
                                                isnan};
  const auto recent = [&] {
    const Index last = std::ssize(known) - 1;
    return random.one_in(2) ? last : random.between(0, last);
  };
  const std::array places = {recent(), recent(), recent()};
  const DType from = known[places[0]].dtype();
  const DType type = random.pick(kRealTypes);
  // The bits of a NaN that arithmetic makes are not defined.
  if (itemsize(type) == itemsize(from) && is_whole(from) && random.one_in(2))
    return [=](const std::vector<Tensor>& all) { return all[places[0]].bitcast(type); };
  if (random.one_in(6))
    return [=](const std::vector<Tensor>& all) { return all[places[0]].astype(type); };
  const Operation operation = random.pick(kCheap);
  const Index number =
      random.one_in(3) ? random.between(plan::arity(operation) == 1 ? 1 : 0, 2) : 3;
  return [=, value = random.between(0, 5)](const std::vector<Tensor>& all) {
    std::vector<TensorOrScalar> operands;
    for (Index i = 0; i < plan::arity(operation); ++i) {
      const Tensor& x = all[places[i]];
      const bool is_own = x.dtype() == from || operation == where || value == 0;
      operands.push_back(i == number ? TensorOrScalar(value) : is_own ? x : x.astype(from));
    }
    return plica::apply(operation, operands);
  };
}

TEST_P(Contract, FusingStepsOfAnyTypesChangesNoBit) {
  for_each_seed(400, 3, [&](Random& random) {
    const Shape shape = {random.between(1, 5), random.pick(Cells{1, 7, 50, 130, 257, 1030, 2100})};
    const DType type = random.pick(kRealTypes);
    std::vector<Tensor> stepwise;
    for (const Shape& own : {Shape{shape[0], 1}, shape, shape})
      stepwise.push_back(
          random_values(random, own, random.one_in(4) ? random.pick(kRealTypes) : type)
              .expand(shape));
    std::vector<Tensor> fused = stepwise;
    for (Tensor& each : fused) each = each.to(device());
    for (Index left = random.between(2, 14); left > 0; --left) {
      const Step step = random_step(random, stepwise);
      try {
        stepwise.push_back(step(stepwise).copy());
      } catch (const TypeError&) {
        continue;
      }
      fused.push_back(step(fused));
    }
    ASSERT_EQ(bits_of(fused.back().cpu()), bits_of(stepwise.back())) << explain(fused.back());
  });
}

template <Operation kOperation, class T>
void expect_formula(const std::vector<T>& a, const std::vector<T>& b, const Tensor& divisor) {
  std::vector<T> right(a.size());
  for (std::size_t i = 0; i < a.size(); ++i)
    right[i] = cpu::formulas::evaluate<kOperation, T>(a[i], b[i % b.size()]);
  ASSERT_EQ(bits_of(plica::apply(kOperation, {asarray(a), divisor})), bits_of(asarray(right)))
      << plan::definition(kOperation).name << " of " << name(dtype_of<T>) << " by " << divisor;
}

template <class T>
void check_division() {
  using Limits = std::numeric_limits<T>;
  Random random(0);
  std::vector<T> all = random_values(random, {150}, dtype_of<T>).template to_vector<T>();
  for (int i = -9; i < 10; ++i) all.insert(all.end(), {convert<T>(i), convert<T>(i * 0.1)});
  for (int bits = 4; bits < Limits::digits; bits += 1 + bits / 16) {
    const std::uint64_t power = std::uint64_t{1} << bits;
    for (const std::uint64_t near : {power - 1, power, power + 1, power / 3 * 2})
      all.insert(all.end(),
                 {convert<T>(near), convert<T>(-static_cast<std::int64_t>(near % INT64_MAX))});
  }
  all.insert(all.end(), {Limits::lowest(), Limits::min(), Limits::max(), Limits::infinity(),
                         Limits::quiet_NaN()});
  std::vector<T> turned = all;
  for (const T divisor : all) {
    const Tensor one = full({}, divisor, dtype_of<T>);
    expect_formula<Operation::floor_divide>(all, {divisor}, one);
    expect_formula<Operation::remainder>(all, {divisor}, one);
    std::ranges::rotate(turned, turned.begin() + 1);
    expect_formula<Operation::floor_divide>(all, turned, asarray(turned));
    expect_formula<Operation::remainder>(all, turned, asarray(turned));
    if (::testing::Test::HasFailure()) return;
  }
}

TEST_P(Contract, DivisionGivesItsFormulaForOneDivisorAndForMany) {
  if (device() != Device()) GTEST_SKIP() << "a device runs the formula itself";
  const ScopedTuning planned(ScopedTuning::always_planned());
  for (const DType type : kDTypes) {
    visit_dtype(type, []<class T>() {
      if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) check_division<T>();
    });
  }
}

TEST_P(Contract, ComplexProductsRoundEachPartAsTheFormulaDoes) {
  if (device() != Device()) GTEST_SKIP() << "a device runs the formula itself";
  for (const DType type : {float32, float64}) {
    const Tensor parts = sin(arange(4 * 37, type)).reshape({2, 37, 2}).copy();
    const Tensor z = parts.bitcast(result_type(type, complex64));
    const auto part = [&](Index i, Index j) { return parts[{i, Slice{}, j}]; };
    const Tensor right = stack({part(0, 0) * part(1, 0) - part(0, 1) * part(1, 1),
                                part(0, 0) * part(1, 1) + part(0, 1) * part(1, 0)},
                               1);
    EXPECT_EQ(bits_of((z[0] * z[1]).bitcast(type)), bits_of(right));
  }
}

}  // namespace
}  // namespace plica::testing
