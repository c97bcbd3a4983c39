#pragma once

#include <string_view>

namespace plica {

/// The library's version: "major.minor.patch".
std::string_view version();

}  // namespace plica
