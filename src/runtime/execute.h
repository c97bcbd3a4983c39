// From an expression to its result, through a cache of compiled plans.
#pragma once

#include <memory>
#include <vector>

#include "plan/expression.h"
#include "runtime/backend.h"

namespace plica {

std::shared_ptr<const Executable> executable_for(Backend& backend, plan::Expression expression);

// Once the writing of a destination that is in use has begun, it is not interrupted.
enum class Destination : std::uint8_t { kFresh, kInUse };

// `slots` holds the expression's memory and files, and is used up.
void execute(Backend& backend, plan::Expression expression, std::vector<Buffer>& slots,
             Destination state);

void forget_executables();

}  // namespace plica
