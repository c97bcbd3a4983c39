#pragma once

#include <string>

namespace plica::io {

// The weights or their index if `path` is a model's folder, and `path` itself if it is no folder.
// Throws for any other folder.
std::string file_meant_by(const std::string& path);

}  // namespace plica::io
