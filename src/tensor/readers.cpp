#include "tensor/readers.h"

#include "tensor/lower.h"
#include "tensor/sources.h"

namespace plica {

bool has_pending_readers(const Tensor& tensor) {
  if (!tensor.is_writable()) return false;
  const Operand operand = Internals::operand("assign", tensor);
  const SourcesLock lock;
  if (operand.source->pending) return !lock->readers.readers_of(*operand.source).empty();
  return !lock->readers.readers_of(footprint_of(operand)).empty();
}

}  // namespace plica
