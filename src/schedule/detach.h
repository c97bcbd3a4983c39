// Making pending work independent of memory that may change.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "graph/source.h"

namespace plica::schedule {

// Says of an operand that is not pending whether it may change. It may be called with the lock.
using IsUnsafe = std::function<bool(const Operand&)>;

// `readers` are all the nodes with such an operand under them, oldest first. Each is computed or
// gets snapshots, whichever writes fewer bytes.
void detach(std::span<const std::weak_ptr<Source>> readers, const IsUnsafe& is_unsafe);

// Gives a node what `replace` makes of each such operand.
void replace_operands(Source& reader, const IsUnsafe& is_unsafe,
                      const std::function<Operand(const Operand&)>& replace);

}  // namespace plica::schedule
