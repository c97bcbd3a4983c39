// What the ordered options do to a file's tensors.
#pragma once

#include <plica/plica.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "glob.h"
#include "steps.h"

namespace plica::cli {

// How the steps run.
struct Running {
  Device device = {};
  bool checks = true;      // Whether loading a tensor looks for values that a step would lose.
  std::string label = {};  // What errors call an array without a name.
  std::function<Archive(const std::string& path)> open = nullptr;  // For --add.
};

// Which input a tensor is from. A namesake has a name that an earlier input has too, so the
// input's number follows that: "w#2". It must be joined, renamed or dropped.
struct Provenance {
  std::string number() const { return is_namesake ? '#' + std::to_string(input) : ""; }

  int input = 1;
  bool is_namesake = false;
};

struct Contents {
  // In the archive's order.
  std::vector<std::string> selected() const;
  // The name of the one selected tensor. `need` says why there must be no more.
  std::string only(Text need) const;
  // Loading it makes all the checks.
  const Member& checked(const std::string& name) const;
  // The names that a glob stands for, with their namesakes. Throws if there are none.
  std::set<std::string> matching(const char* flag, const Glob& glob) const;
  Provenance provenance_of(const std::string& name) const;
  std::string without_number(const std::string& name) const;

  // Checking costs a read of the values. So its members skip the checks whose failure would show as
  // an infinity or a NaN in the result, and `strict` has those members with all their checks.
  Archive archive;
  std::map<std::string, Member> strict;
  Running running;
  std::vector<std::string> notes;               // For the user.
  std::optional<std::set<std::string>> chosen;  // None for all.
  bool is_choosing = false;                     // Whether the last edit was a --select.
  bool has_steps = false;
  bool sets_metadata = false;
  int inputs = 1;
  std::map<std::string, Provenance> added = {};  // The tensors that are not from the first input.
};

using Edit = std::function<void(Contents&)>;

// Those that work on names. The first is --select.
std::span<const Ordered<Edit>> edit_kinds();

// These throw `UsageError` if `text` does not follow the option's syntax.
Edit parse(const Ordered<Edit>& kind, Text text);
Edit parse(const StepKind& kind, Text text);

Tensor moved_to(Device device, const Tensor& tensor);

Contents edited(Archive archive, std::span<const Edit> edits, Running running = {});

}  // namespace plica::cli
