#pragma once

#include <filesystem>

#include "base/file.h"

namespace plica {

// Gives `file` the owner, group, permissions and extended attributes of `model`, as far as the
// process may.
void copy_attributes(const std::filesystem::path& model, const File& file);

}  // namespace plica
