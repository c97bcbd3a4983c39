#pragma once

#include <plica/files.h>

#include <string_view>

#include "io/finite_watch.h"
#include "io/output.h"
#include "io/reading.h"

namespace plica::io {

inline constexpr std::string_view kNpzFormat = "npz";
inline constexpr std::string_view kNpzMemberEnding = ".npy";
inline constexpr std::string_view kEndOfZipDirectory = "PK\5\6";

bool is_zip(std::string_view head);

class ZipReader;
Archive read_npz(const std::shared_ptr<ZipReader>& zip, const Request& request);

// The bytes of values that writing goes through. Throws if the format cannot hold the archive.
Index npz_bytes(const Archive& archive, const SaveOptions& options);
// NumPy has no metadata, so that is JSON in the archive's comment.
void write_npz(Output& output, const Archive& archive, const SaveOptions& options,
               FiniteWatch& watch);

}  // namespace plica::io
