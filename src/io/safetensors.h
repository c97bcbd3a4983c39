#pragma once

#include <plica/files.h>

#include <string_view>

#include "io/mapping.h"
#include "io/output.h"

namespace plica::io {

inline constexpr std::string_view kSafetensorsFormat = "safetensors";

// Whether a file that starts with `head` is one, perhaps a damaged one.
bool is_safetensors(std::string_view head);

Archive read_safetensors(const std::shared_ptr<const MappedFile>& file, const std::string& path,
                         const LoadOptions& options);

// All that comes before the data. Throws if the format cannot hold the archive.
std::string safetensors_start(const Archive& archive);
void write_safetensors(Output& output, const Archive& archive);

}  // namespace plica::io
