// Replacing a checkpoint: "NAME.safetensors", or its shards and their index.
#pragma once

#include <plica/files.h>

#include <span>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "io/safetensors/shards.h"

namespace plica::io {

// Sorts the files that the checkpoint `whole` has now, other than `written`, into those to remove
// and those that `archive` reads.
SavedFiles files_to_replace(const std::string& whole, std::vector<std::string> written,
                            const Archive& archive);

// The single file or the index that is there now, or else an empty path.
std::filesystem::path main_file_of(const std::string& whole);

// Commits the shards' `files` and then `index`. Wherever that is cut short, the index names all of
// the old shards or all of the new, and the folder never has both under the names of one series.
// The `stale` files may go on the way, since nothing else knows those that only the old index
// names.
void commit_shards(std::vector<Shard> shards, const Archive& archive,
                   std::span<OutputFile* const> files, OutputFile& index,
                   const std::vector<std::string>& stale);

// Removes all that it can, and then throws if one is left.
void remove_files(const std::vector<std::string>& paths);

}  // namespace plica::io
