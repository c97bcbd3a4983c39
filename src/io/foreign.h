#pragma once

#include <string_view>

namespace plica::io {

// Says what a file that starts with `head` is, given that plica cannot read it, and what to do.
std::string_view describe_foreign(std::string_view head);

}  // namespace plica::io
