// What the ordered options do to a file's tensors.
#pragma once

#include <plica/plica.h>

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "steps.h"

namespace plica::cli {

struct Contents {
  // In the archive's order.
  std::vector<std::string> selected() const;
  // The name of the one selected tensor. `need` says why there must be no more.
  std::string only(Text need) const;

  Archive archive;
  Device device;                                // Where steps run.
  std::optional<std::set<std::string>> chosen;  // None for all.
  bool is_choosing = false;                     // Whether the last edit was a --select.
  bool has_steps = false;
};

using Edit = std::function<void(Contents&)>;

// Those that work on names. The first is --select.
std::span<const Ordered<Edit>> edit_kinds();

// These throw `UsageError` if `text` does not follow the option's syntax.
Edit parse(const Ordered<Edit>& kind, Text text);
Edit parse(const StepKind& kind, Text text);

Contents edited(Archive archive, std::span<const Edit> edits, Device device = {});

}  // namespace plica::cli
