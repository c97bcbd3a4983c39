#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/subgraph.h"
#include "runtime/execute.h"
#include "schedule/keeping.h"

namespace plica {

// One plan's work, from its place in the graph to its results. While it lives, writes do not reach
// what it reads.
class Evaluation final : private Activity {
 public:
  enum class Purpose : std::uint8_t {
    kRun,
    kCut,      // What it keeps is a loop's state. It leaves alone what another thread is computing.
    kExplain,  // It leaves no trace.
    kStream,   // The caller runs the expression, which has no result but the value.
  };

  // Of the sources to keep, it drops those that are memory by now, and may add others.
  Evaluation(Results results, Purpose purpose);

  // Writes the destination, and gives the kept sources their memory.
  void run(Destination state);

  // The plan. It is null if there is nothing to do.
  std::shared_ptr<const Executable> executable();
  const Results& results() const { return results_; }
  // The sources that it added, and why.
  const std::vector<schedule::Kept>& added() const { return added_; }

  // For a stream.
  plan::Expression& expression() { return expression_; }
  std::vector<Buffer>& slots() { return slots_; }
  // Is called before a slot is moved to a snapshot.
  std::function<void()> before_moving;

  // Returns once no evaluation reads these bytes. It waits for those of other threads. One of this
  // thread has paused for a callback or a signal handler, and goes on from a snapshot.
  static void make_way_for(const Footprint& written);

 private:
  void settle_kept();
  void prepare(Subgraph& subgraph);
  void hand_over();

  bool reads(const Footprint& bytes) const override;
  bool changes(const Source& source) const override;
  void move_away_from(const Footprint& bytes) override;

  // These come before the lock, so that they are let go without it.
  Results results_;
  std::vector<std::shared_ptr<Source>> held_;
  std::vector<schedule::Kept> added_;
  std::vector<Buffer> slots_;
  std::shared_ptr<const Executable> executable_;

  Purpose purpose_;
  Backend* backend_ = nullptr;
  bool reads_files_ = false;
  plan::Key key_;  // Only if the plan is yet to be found.
  plan::Expression expression_;
  SmallVector<Footprint, 16> read_;

  GraphLock lock_;
  std::optional<Listed> listed_;
};

// Gives pending sources their memory, in one plan for each device.
void evaluate_together(std::vector<std::shared_ptr<Source>> sources, Evaluation::Purpose purpose);

// A destination for planning, which needs only its layout, and so has no memory.
inline Operand unplaced(Backend& backend, Layout layout, DType dtype) {
  return {std::make_shared<Source>(backend, Buffer()), std::move(layout), dtype};
}

}  // namespace plica
