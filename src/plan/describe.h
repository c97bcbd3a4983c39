#pragma once

#include <cstddef>
#include <string>

#include "plan/plan.h"

namespace plica::plan {

// What a back end adds to the description of a plan. Arguments are positions in the plan's lists.
class Annotator {
 public:
  virtual ~Annotator() = default;
  virtual std::string on_pass(std::size_t pass) const = 0;
  virtual std::string on_region(std::size_t pass, std::size_t region) const = 0;
  virtual std::string on_part(std::size_t pass, std::size_t region, std::size_t part) const = 0;
};

// The passes, their boxes and the bytes that they move, for people to read.
std::string describe(const Plan& plan, const Annotator& backend);

}  // namespace plica::plan
