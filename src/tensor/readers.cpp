#include "tensor/readers.h"

#include "tensor/lower.h"
#include "tensor/sources.h"

namespace plica {

bool has_pending_readers(const Tensor& tensor) {
  const Operand operand = Internals::operand("assign", tensor);
  const SourcesLock lock;
  if (!lock->readings.empty()) return true;
  if (operand.source->pending) return !lock->readers.readers_of(*operand.source).empty();
  return !lock->readers.readers_of(footprint_of(operand)).empty();
}

}  // namespace plica
