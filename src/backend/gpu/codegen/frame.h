// The kernel around routines: its parameters, its local memory, and the names that they expect.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "backend/gpu/codegen/lines.h"
#include "backend/gpu/codegen/routine.h"
#include "backend/gpu/launch.h"

namespace plica::gpu {

class Frame : public Lines {
 public:
  explicit Frame(const Setting& setting);

  // A signed integer of `bytes`. It is an argument, so that other shapes give the same text, for as
  // long as the device takes more.
  std::string number(Index value, int bytes);

  // Gives the routine its parameters, and returns its phases with all that they use declared,
  // except `number_of_group`, which `run` declares, and, within bands, `band`.
  std::vector<std::string> admit(const Routine& routine);
  // Prints one of those, in the block that is open, as the group of that number.
  void run(const std::string& phase, const std::string& group);
  // The same for all, each in a block of its own.
  void run_all(const Routine& routine, const std::string& group);

  Launch finish(Index groups);

 private:
  struct Parameter {
    std::string declaration;
    Argument argument;
    Routine::Memory::Use use = Routine::Memory::Use::kConstant;  // Of a pointer.
  };

  std::string pointer_to(int slot, Routine::Memory::Use use) const;
  std::string parameters_of(int slot, Routine::Memory::Use use);
  std::string declaration_of(const Routine::Memory& memory);

  Setting setting_;
  std::vector<Parameter> parameters_;
  std::map<std::pair<int, Routine::Memory::Use>, std::string> slots_;
  int number_bytes_ = 0;
  std::vector<std::string> functions_;
  Index local_bytes_ = 0;
  std::string summary_;
};

// The most that a routine adds to a kernel's arguments.
int argument_bytes(const Routine& routine);

// The local memory that a band's scratch takes.
Index scratch_bytes(const plan::Bands& bands);

}  // namespace plica::gpu
