// From an expression to its result, through a cache of compiled plans.
#pragma once

#include <memory>
#include <vector>

#include "plan/expression.h"
#include "runtime/backend.h"

namespace plica {

std::shared_ptr<const Executable> executable_for(Backend& backend, plan::Expression expression);

// `slots` holds the expression's memory.
void execute(Backend& backend, plan::Expression expression, std::vector<Buffer> slots);

void forget_executables();

}  // namespace plica
