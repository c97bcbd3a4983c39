#pragma once

#include <string>

namespace plica::cli {

// What `plica devices` prints.
std::string list_devices(bool as_json);

}  // namespace plica::cli
