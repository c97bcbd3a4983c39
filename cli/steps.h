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

struct Step {
  std::function<Tensor(const Tensor&)> apply;
  // The types that it is for. If the selection has one of those, it leaves the others alone.
  std::function<bool(DType)> prefers = nullptr;

  // Whether it can lose a value of that type, and what throws if it would lose one of these.
  std::function<bool(DType)> may_lose = nullptr;
  std::function<void(const Tensor&)> check = nullptr;
  // Whether it turns all that it loses of that type into an infinity or a NaN.
  std::function<bool(DType)> shows_loss = nullptr;
  // Whether it can make those finite, and so hide an earlier step's loss.
  bool hides_loss = false;
};
using StepKind = Ordered<Step>;

std::span<const StepKind> step_kinds();

}  // namespace plica::cli
