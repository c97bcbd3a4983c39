#pragma once

#include <optional>
#include <utility>

#include "tensor/announcement.h"
#include "tensor/lower.h"

namespace plica {

// The work of writing `value` to `destination`. While it lives, writers wait for it, if it reads
// their memory for pending work.
class Evaluation {
 public:
  // Declared first, so that its buffers are let go without the lock.
  Lowered work;

  Evaluation(const Operand& destination, const Operand& value) {
    work = lower(destination, value);
    if (value.source->pending) announcement_.emplace(lock_, Reading{std::move(work.read), nullptr});
    lock_.unlock();
  }

 private:
  SourcesLock lock_;
  std::optional<Announcement> announcement_;
};

// A destination for planning, which needs only its layout, and so has no memory.
inline Operand unplaced(Backend& backend, Layout layout, DType dtype) {
  return {std::make_shared<Source>(backend, Buffer()), std::move(layout), dtype};
}

}  // namespace plica
