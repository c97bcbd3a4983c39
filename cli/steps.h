// The steps of `convert` and `explain`: one table, from which the options and the help are made.
#pragma once

#include <plica/plica.h>

#include <functional>
#include <span>
#include <stdexcept>
#include <string_view>

namespace plica::cli {

// A fault in the command line itself, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Step = std::function<Tensor(const Tensor&)>;

struct StepKind {
  const char* flag;
  const char* syntax;
  const char* example;
  const char* description;
  Step (*parse)(std::string_view text);
};

std::span<const StepKind> step_kinds();

// Throws `UsageError` if `text` does not follow the step's syntax.
Step parse_step(const StepKind& kind, std::string_view text);

}  // namespace plica::cli
