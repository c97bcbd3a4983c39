// Running plans, and the cache of those that have been compiled.
#pragma once

#include <memory>
#include <vector>

#include "plan/expression.h"
#include "runtime/backend.h"

namespace plica {

// The plan that this thread last used under that key, if it still has it. This takes no lock.
std::shared_ptr<const Executable> recent_executable(const plan::Key& key);
// The plan under that key, which is made of the expression if no thread has one.
std::shared_ptr<const Executable> executable_for(Backend& backend, const plan::Key& key,
                                                 plan::Expression expression);
void forget_executables();

// Once the writing of a destination that is in use has begun, it is not interrupted.
enum class Destination : std::uint8_t { kFresh, kInUse };

// `slots` holds the plan's memory. Results that have none get it.
void execute(Backend& backend, const Executable& executable, std::vector<Buffer>& slots,
             Destination state);
// The same where some slots are files.
void execute_in_blocks(Backend& host, plan::Expression expression, std::vector<Buffer>& slots,
                       Destination state);

}  // namespace plica
