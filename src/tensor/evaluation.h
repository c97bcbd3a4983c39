#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "tensor/announcement.h"
#include "tensor/lower.h"

namespace plica {

// The work of writing `value` to `destination`. While it lives, writes do not reach what it reads.
class Evaluation {
 public:
  // Declared first, so that its buffers are let go without the lock.
  Lowered work;
  // Is called before a slot is moved to a snapshot.
  std::function<void()> before_moving;

  Evaluation(const Operand& destination, const Operand& value);

  // Returns once no evaluation reads these bytes. It waits for those of other threads. One of this
  // thread has paused for a callback or a signal handler, and goes on from a snapshot.
  static void make_way_for(const Footprint& written);

 private:
  bool reads(const Footprint& written) const;
  void move_away_from(const Footprint& written);

  SourcesLock lock_;
  std::optional<Announcement> announcement_;
};

// A destination for planning, which needs only its layout, and so has no memory.
inline Operand unplaced(Backend& backend, Layout layout, DType dtype) {
  return {std::make_shared<Source>(backend, Buffer()), std::move(layout), dtype};
}

}  // namespace plica
