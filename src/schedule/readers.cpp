#include "schedule/readers.h"

#include "graph/lock.h"
#include "graph/source.h"

namespace plica {

bool has_pending_readers(const Tensor& tensor) {
  const Operand operand = Internals::operand("assign", tensor);
  const GraphLock lock;
  if (!lock->activities.empty()) return true;
  if (operand.source->pending) return !lock->readers().readers_of(*operand.source).empty();
  return !lock->readers().readers_of(footprint_of(operand)).empty();
}

}  // namespace plica
