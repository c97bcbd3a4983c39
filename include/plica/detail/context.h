// Saying where an error arose.
#pragma once

#include <plica/error.h>

#include <string>

#pragma GCC visibility push(default)
namespace plica::detail {

// Throws the `Error` that is being handled again, with `context` in front of its text.
[[noreturn]] void rethrow_in_context(const std::string& context);

// Runs `work`. If that fails, the error gets `context()` in front and keeps its type.
template <class Context, class Work>
auto in_context(const Context& context, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    rethrow_in_context(std::string(context()));
  }
}

}  // namespace plica::detail
#pragma GCC visibility pop
