// What the command needs of saving, beyond the public functions.
#pragma once

#include <plica/files.h>

#include <string>

#include "io/endings.h"

namespace plica::io {

// What `save` would return, or the error that it would give before it began.
SavedFiles files_of_save(const std::string& path, const Archive& archive,
                         const SaveOptions& options);

}  // namespace plica::io
