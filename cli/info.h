#pragma once

#include <plica/plica.h>

#include <string>

namespace plica::cli {

// What `plica info` prints about a file, as lines of text or as one JSON object.
std::string info(const std::string& path, const LoadOptions& options, bool as_json,
                 bool with_stats);

}  // namespace plica::cli
