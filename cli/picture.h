#pragma once

#include <plica/plica.h>

#include <optional>
#include <string>
#include <utility>

namespace plica::cli {

// The values that become black and white.
using Levels = std::pair<double, double>;

// Writes (h, w) or (h, w, 1 to 4 channels) as a PNG file. Without `levels`, uint8 and bool span
// their types, and other values their own finite range.
void write_png(const std::string& path, Tensor values, std::optional<Levels> levels);

}  // namespace plica::cli
