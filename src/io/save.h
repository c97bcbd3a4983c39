// What the command needs of saving, beyond the public functions.
#pragma once

#include <plica/files.h>

#include <string>
#include <vector>

namespace plica::io {

// Whether saving there writes an archive.
bool names_an_archive(const std::string& path);

// The files that `save` would write, or the error that it would give before it began.
std::vector<std::string> files_of_save(const std::string& path, const Archive& archive,
                                       const SaveOptions& options);

}  // namespace plica::io
