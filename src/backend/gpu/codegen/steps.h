// The steps of a program as expressions. Between steps, a value is its bits, in an unsigned type.
#pragma once

#include <string>
#include <vector>

#include "backend/gpu/codegen/routine_text.h"
#include "plan/program.h"

namespace plica::gpu {

// Prints the steps for one element, whose reads are in `values`, and returns the result.
std::string print_steps(RoutineText& text, const plan::Program& program,
                        std::vector<std::string> values);

// The same for one operation.
std::string print_operation(RoutineText& text, plan::Operation operation, DType type,
                            const std::vector<std::string>& operands);

}  // namespace plica::gpu
