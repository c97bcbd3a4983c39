// Several safetensors files, and the JSON index that says which holds each tensor. The shards that
// are read may also be PyTorch checkpoints.
#pragma once

#include <plica/files.h>

#include <string_view>
#include <vector>

#include "io/reading.h"

namespace plica::io {

bool is_shard_index(std::string_view head);

// Each tensor's name, and its shard's.
std::vector<std::pair<std::string, std::string>> weight_map_in(const OpenedFile& index);

Archive read_shards(const std::shared_ptr<const OpenedFile>& index, const Request& request);

struct Shard {
  std::string path;
  Archive archive;
};

// "model.safetensors" gives "model-00001-of-00003.safetensors" and so on.
std::vector<Shard> split_into_shards(const std::string& path, const Archive& archive, Index size);

// What else the index of `whole` said, if it had one, is kept, with the totals brought up to date.
std::string index_text(const std::vector<Shard>& shards, const Archive& whole);

}  // namespace plica::io
