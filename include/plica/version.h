#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace plica {

/// The library's version: "major.minor.patch".
std::string_view version();

}  // namespace plica
#pragma GCC visibility pop
