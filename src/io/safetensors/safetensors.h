#pragma once

#include <plica/files.h>

#include <string_view>

#include "io/finite_watch.h"
#include "io/output.h"
#include "io/reading.h"

namespace plica::io {

inline constexpr std::string_view kSafetensorsFormat = "safetensors";

// Whether a file that starts with `head` is one, perhaps a damaged one.
bool is_safetensors(std::string_view head);

Archive read_safetensors(const std::shared_ptr<const OpenedFile>& file, const Request& request);

// All that comes before the data. Throws if the format cannot hold the archive.
std::string safetensors_start(const Archive& archive);
void write_safetensors(Output& output, const Archive& archive, FiniteWatch& watch);

}  // namespace plica::io
