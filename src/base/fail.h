#pragma once

#include <fmt/core.h>
#include <plica/detail/context.h>

#include <utility>

namespace plica {

// Throws a formatted error. It stays out of line, so that checks cost their callers one branch.
template <class ErrorType = ValueError, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw ErrorType(fmt::format(text, std::forward<Args>(args)...));
}

using detail::in_context;

}  // namespace plica
