// The steps that make one tensor of another: one table, from which the options and the help are
// made.
#pragma once

#include <plica/plica.h>

#include <functional>
#include <span>

#include "fields.h"

namespace plica::cli {

// An option whose place on the command line matters.
template <class Effect>
struct Ordered {
  const char* flag;
  const char* syntax;
  const char* example;
  const char* description;
  Effect (*parse)(Text text);
};

using Step = std::function<Tensor(const Tensor&)>;
using StepKind = Ordered<Step>;

std::span<const StepKind> step_kinds();

}  // namespace plica::cli
