#include <ostream>

#include "base/text.h"
#include "symbolic/arithmetic.h"
#include "symbolic/polynomial.h"

namespace plica {
namespace {

using namespace symbolic;

// In brackets, unless it is one name, one number or one call.
std::string tight(const std::string& text) {
  int depth = 0;
  for (const char character : text) {
    depth += character == '(' ? 1 : character == ')' ? -1 : 0;
    if (depth == 0 && character != ')' && !is_name_character(character)) return "(" + text + ")";
  }
  return text;
}

std::string text_of(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kVariable:
      return atom.name;
    case Atom::Kind::kFloorDiv:
      return tight(to_string(atom.left)) + "//" + tight(to_string(atom.right));
    case Atom::Kind::kRemainder:
      return tight(to_string(atom.left)) + "%" + tight(to_string(atom.right));
    default:
      return fmt::format("{}({}, {})", atom.kind == Atom::Kind::kMin ? "min" : "max", atom.left,
                         atom.right);
  }
}

// Without its sign. A minus sign that comes first binds tighter than `//` and `%` do.
std::string text_of(const Term& term, bool after_minus) {
  std::string number = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
  if (term.factors.empty()) return number;
  const bool alone = number == "1" && term.factors.size() == 1 && !after_minus;
  return (number == "1" ? "" : number + "*") + joined(term.factors, "*", [&](const auto& atom) {
           return alone ? text_of(*atom) : tight(text_of(*atom));
         });
}

// Positive terms come first.
std::string text_of(const Polynomial& terms) {
  std::string text;
  for (const Term& term : terms) {
    if (term.coefficient > 0) text += (text.empty() ? "" : " + ") + text_of(term, false);
  }
  for (const Term& term : terms) {
    if (term.coefficient < 0) text += (text.empty() ? "-" : " - ") + text_of(term, text.empty());
  }
  return text;
}

}  // namespace

std::string to_string(const Dim& dim) {
  if (const std::optional<Index> value = dim.value()) return std::to_string(*value);
  const auto form = Fraction::of(dim);
  std::string above = text_of(form->numerator);
  if (form->is_polynomial()) return above;
  return (form->numerator.size() > 1 ? tight(above) : above) + "/" +
         tight(text_of(form->denominator));
}

std::string to_string(const Dims& dims) {
  return fmt::format("({}{})", joined(dims, ", ", [](const Dim& dim) { return to_string(dim); }),
                     dims.size() == 1 ? "," : "");
}

std::ostream& operator<<(std::ostream& stream, const Dim& dim) { return stream << to_string(dim); }

}  // namespace plica
