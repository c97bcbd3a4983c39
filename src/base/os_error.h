#pragma once

#include <plica/error.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace plica {

[[noreturn]] inline void fail_os(const char* what, int code = errno) {
  throw OSError(what + (": " + std::generic_category().message(code)), code);
}

}  // namespace plica
