// The small values that options are written with. Each function throws `UsageError`.
#pragma once

#include <plica/plica.h>

#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace plica::cli {

// A fault in the command line itself, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Text = std::string_view;

Text trimmed(Text text);
// Empty text has no fields, so that a step can name the shape ().
std::vector<Text> split(Text text, char separator);

Index integer(Text text);
Indices integers(Text text, char separator = ',');
std::optional<Scalar> try_scalar(Text text);
// It may be a fraction, such as 1/255.
Scalar number(Text text);
// "4096", "256MiB", "1.5GB".
Index bytes(Text text);
// A type by its own name, or by a short one such as "bf16", in either case.
DType element_type(Text text);

}  // namespace plica::cli
