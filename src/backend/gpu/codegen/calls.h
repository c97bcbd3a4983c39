// The routines of the primitives, and what those that fuse have in common.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend/gpu/codegen/routine_text.h"
#include "graph/kinds/primitives.h"

namespace plica::gpu {

Routine routine_for(const ProductPrimitive& product, plan::Call call, const plan::Pass& pass,
                    const Setting& setting);
Routine routine_for(const ResizePrimitive& resize, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting);
Routine routine_for(const ScanPrimitive& scan, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting);
Routine routine_for(const SearchPrimitive& search, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting);
Routine routine_for(const TakePrimitive& take, const plan::Call& call, const plan::Pass& pass,
                    const Setting& setting);

// Whether its primitive is among those. The others run on the host.
bool has_routine(const plan::Call& call);

// A routine with the memory of a call. `call` must outlive this.
class CallText : public RoutineText {
 public:
  CallText(const plan::Call& call, const plan::Pass& pass, const Setting& setting);

  // The offset of a map, as an expression.
  using Offset = std::function<std::string(std::size_t map)>;

  // A map's offset along some axes, whose indices are called `prefix`0, `prefix`1, ...
  std::string along(const Axes& axes, const std::string& prefix, std::size_t map);
  // Declares those indices, of the row-major number `flat`.
  void declare_indices(const Axes& axes, const std::string& prefix, const std::string& flat);

  const Stream& stream(std::size_t map) const { return streams_[map]; }
  // Prints an operand's program, and returns the bits of its element.
  std::string read(std::size_t operand, const Offset& offset);
  // Prints the epilogue for the bits of a result, and the write.
  void write(const std::string& result, const Offset& offset);

 private:
  const plan::Call& call_;
  std::vector<Stream> streams_;  // Of each map.
};

}  // namespace plica::gpu
