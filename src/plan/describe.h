#pragma once

#include <cstddef>
#include <string>

#include "plan/plan.h"

namespace plica::plan {

// What a back end adds to the description of a plan. The arguments are parts of that very plan.
class Annotator {
 public:
  virtual ~Annotator() = default;
  virtual std::string on_plan() const { return {}; }
  virtual std::string on_pass(const Pass& pass) const = 0;
  virtual std::string on_call(const Pass& pass) const = 0;
  virtual std::string on_region(const Pass& pass, std::size_t region) const = 0;
  virtual std::string on_part(const Pass& pass, std::size_t region, std::size_t part) const = 0;
};

// The passes, their boxes and the bytes that they move, for people to read.
std::string describe(const Plan& plan, const Annotator& backend);

}  // namespace plica::plan
