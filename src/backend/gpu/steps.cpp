#include "backend/gpu/steps.h"

#include "backend/gpu/words.h"

namespace plica::gpu {
namespace {

int exponent_bits(DType small_float) {
  if (small_float == bfloat16) return 8;
  return small_float == float8_e4m3fn ? 4 : 5;
}

bool is_small_float(DType dtype) { return kind(dtype) == Kind::Float && itemsize(dtype) < 4; }
DType part_of(DType complex) { return complex == complex64 ? float32 : float64; }

std::string type_name(DType dtype) {
  if (kind(dtype) == Kind::Float) return dtype == float64 ? "double" : "float";
  return fmt::format("{}{}", kind(dtype) == Kind::Signed ? 'i' : 'u', 8 * itemsize(dtype));
}

// The number that the bits of a real type stand for.
std::string number_of(DType dtype, const std::string& bits) {
  const int width = 8 * itemsize(dtype);
  if (is_small_float(dtype)) {
    return fmt::format("widen_float({}, {}, {})", bits, width, exponent_bits(dtype));
  }
  if (kind(dtype) == Kind::Float) return fmt::format("f{}_of({})", width, bits);
  if (dtype == bool_) return fmt::format("({} != 0)", bits);
  return fmt::format("({}){}", type_name(dtype), bits);
}

std::string bits_of(DType dtype, const std::string& number) {
  const int width = 8 * itemsize(dtype);
  if (is_small_float(dtype)) {
    return fmt::format("narrow_float({}, {}, {})", number, width, exponent_bits(dtype));
  }
  if (kind(dtype) == Kind::Float) {
    return fmt::format("f{}_bits(({}){})", width, type_name(dtype), number);
  }
  return dtype == bool_ ? fmt::format("({} != 0)", number) : number;
}

// Cuts off the fraction, clamps to the integer's range and turns NaN into 0.
std::string saturated(DType to, const std::string& number) {
  const bool has_sign = kind(to) == Kind::Signed;
  const int digits = 8 * itemsize(to) - (has_sign ? 1 : 0);
  const std::string highest = fmt::format("({}){:#x}", type_name(to), ~0ULL >> (64 - digits));
  return fmt::format("({0} >= 0x1p{1}f ? {2} : {0} > {3} ? ({4}){0} : {0} == {0} ? {5} : 0)",
                     number, digits, highest, has_sign ? fmt::format("-0x1p{}f", digits) : "0",
                     type_name(to), has_sign ? fmt::format("-{} - 1", highest) : "0");
}

std::string convert_real(DType from, DType to, const std::string& bits) {
  if (from == to) return bits;
  const std::string number = number_of(from, bits);
  if (from == float64 && to == float16) return bits_of(to, "round_to_odd(" + number + ")");
  const bool to_integer = kind(to) == Kind::Signed || kind(to) == Kind::Unsigned;
  return kind(from) == Kind::Float && to_integer ? saturated(to, number) : bits_of(to, number);
}

std::string convert(DType from, DType to, const std::string& bits) {
  if (kind(from) != Kind::Complex && kind(to) != Kind::Complex) return convert_real(from, to, bits);
  std::vector<std::string> parts = {bits};
  if (kind(from) == Kind::Complex) {
    from = part_of(from);
    parts = {piece_of(bits, 2 * itemsize(from), itemsize(from), 0),
             piece_of(bits, 2 * itemsize(from), itemsize(from), 1)};
  }
  const DType real = kind(to) == Kind::Complex ? part_of(to) : to;
  for (std::string& part : parts) part = convert_real(from, real, part);
  if (to == bool_) return fmt::format("({} || {})", parts[0], parts[1]);
  if (kind(to) != Kind::Complex) return parts[0];
  parts.resize(2, "0");
  return word_of(parts, itemsize(real));
}

}  // namespace

std::string print_steps(KernelText& text, const plan::Program& program,
                        std::vector<std::string> values) {
  values.resize(program.registers());
  std::string result = values[0];
  for (const plan::Step& step : program.steps) {
    result = text.variable(bits_type(itemsize(step.to)),
                           convert(step.from, step.to, values[step.operand]));
    values[step.result] = result;
  }
  return result;
}

}  // namespace plica::gpu
