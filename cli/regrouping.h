// The edits that give tensors new names, and that split, join and add them.
#pragma once

#include "edits.h"

namespace plica::cli {

Edit rename_edit(Text text);
Edit split_edit(Text text);
Edit concat_edit(Text text);
Edit add_edit(Text text);

}  // namespace plica::cli
