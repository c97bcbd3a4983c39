// What the command needs of loading, beyond the public functions.
#pragma once

#include <plica/files.h>

#include <string>

namespace plica::io {

// Whether it was loaded from a file that is no archive.
bool is_one_array(const Archive& archive);

// Like `open_archive`, but the dtype, shape and offset count only if the file does not tell them.
Archive open_as_needed(const std::string& path, const OpenOptions& options);

}  // namespace plica::io
