#include "backend/gpu/codegen/steps.h"

#include <algorithm>
#include <functional>

#include "backend/gpu/codegen/library.h"
#include "backend/gpu/codegen/words.h"
#include "base/text.h"

namespace plica::gpu {
namespace {

int exponent_bits(DType small_float) {
  if (small_float == bfloat16) return 8;
  return small_float == float8_e4m3fn ? 4 : 5;
}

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
  const bool to_integer = is_integer(to);
  return kind(from) == Kind::Float && to_integer ? saturated(to, number) : bits_of(to, number);
}

std::string convert(DType from, DType to, const std::string& bits) {
  if (kind(from) != Kind::Complex && kind(to) != Kind::Complex) return convert_real(from, to, bits);
  std::vector<std::string> parts = {bits};
  if (kind(from) == Kind::Complex) {
    from = real_type(from);
    parts = {piece_of(bits, 2 * itemsize(from), itemsize(from), 0),
             piece_of(bits, 2 * itemsize(from), itemsize(from), 1)};
  }
  const DType real = kind(to) == Kind::Complex ? real_type(to) : to;
  for (std::string& part : parts) part = convert_real(from, real, part);
  if (to == bool_) return fmt::format("({} || {})", parts[0], parts[1]);
  if (kind(to) != Kind::Complex) return parts[0];
  parts.resize(2, "0");
  return word_of(parts, itemsize(real));
}

// Declares the words of the formulas, given the bits of the operands in bits_a, bits_b and bits_c.
std::string vocabulary(const plan::Definition& row, DType type) {
  const DType real = real_type(type);
  const int width = 8 * itemsize(real);
  std::string text = fmt::format("  typedef {} T;\n  T t, u;\n", type_name(real));
  if (kind(type) != Kind::Float && kind(type) != Kind::Complex) {
    text += fmt::format(
        "  typedef u{} W;\n  const W bits = {};\n  const T ones = {};\n  const int is_signed = "
        "{:d};\n",
        std::max(width, 32), width, type == bool_ ? "1" : "(T)-1", kind(type) == Kind::Signed);
  }
  for (int i = 0; i < row.arity; ++i) {
    const std::string bits = fmt::format("bits_{}", "abc"[i]);
    if (row.arity == 3 && i == 0) {
      text += "  const int a = bits_a != 0;\n";
    } else if (kind(type) != Kind::Complex) {
      text += fmt::format("  const T {} = {};\n", "abc"[i], number_of(type, bits));
    } else {
      text += fmt::format("  c_number {} = c_of({});\n", "abc"[i], bits);
      if (row.arity < 3)
        text += fmt::format("  const T {1} = {0}.re, {2} = {0}.im;\n", "abc"[i], "xp"[i], "yq"[i]);
    }
  }
  return text;
}

}  // namespace

std::string print_operation(RoutineText& text, plan::Operation operation, DType type,
                            const std::vector<std::string>& operands) {
  const plan::Definition& row = plan::definition(operation);
  const DType result = plan::result_of(operation, type);
  const std::string function = fmt::format("{}_{}", row.name, name(type));
  std::string parameters;
  for (int i = 0; i < row.arity; ++i) {
    parameters += fmt::format("{}{} bits_{}", i > 0 ? ", " : "",
                              bits_type(row.arity == 3 && i == 0 ? 1 : itemsize(type)), "abc"[i]);
  }
  const std::string formula(row.formula(type));
  const std::string value =
      kind(result) == Kind::Complex ? "c_bits(" + formula + ")" : bits_of(result, formula);
  text.define(for_width(
      fmt::format("FUNCTION {} {}({}) {{\n{}  return {};\n}}\n", bits_type(itemsize(result)),
                  function, parameters, vocabulary(row, type), value),
      8 * itemsize(real_type(type))));
  return text.variable(bits_type(itemsize(result)),
                       function + "(" + joined(operands, ", ", std::identity()) + ")");
}

std::string print_steps(RoutineText& text, const plan::Program& program,
                        std::vector<std::string> values) {
  values.resize(program.registers());
  std::string result = values[0];
  for (const plan::Step& step : program.steps) {
    std::vector<std::string> operands;
    for (const int operand : step.inputs()) operands.push_back(values[operand]);
    result =
        step.operation == plan::Operation::cast
            ? text.variable(bits_type(itemsize(step.to)), convert(step.from, step.to, operands[0]))
            : print_operation(text, step.operation, step.from, operands);
    values[step.result] = result;
  }
  return result;
}

}  // namespace plica::gpu
