// Several safetensors files, and the JSON index that says which holds each tensor.
#pragma once

#include <plica/files.h>

#include <string_view>
#include <vector>

#include "io/mapping.h"

namespace plica::io {

inline constexpr std::string_view kIndexEnding = ".index.json";

bool is_shard_index(std::string_view head);

Archive read_shards(const MappedFile& index, const std::string& path, const LoadOptions& options);

struct Shard {
  std::string path;
  Archive archive;
};

// "model.safetensors" gives "model-00001-of-00003.safetensors" and so on.
std::vector<Shard> split_into_shards(const std::string& path, const Archive& archive, Index size);

std::string index_text(const std::vector<Shard>& shards);

}  // namespace plica::io
