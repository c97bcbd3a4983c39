#pragma once

#include <span>
#include <string>
#include <vector>

#include "glob.h"

namespace plica::cli {

// What follows the = of an option that gives new names. Each `*` stands for what the glob's next
// `*` matched, and `\1` to `\9` for what that one did.
class NewName {
 public:
  // Throws `UsageError` if it needs a `*` that the glob may lack.
  NewName(Text text, const Glob& glob);

  std::string filled_in(std::span<const Text> taken) const;

 private:
  // The plain text before each capture, and after the last.
  std::vector<std::string> between_;
  std::vector<std::size_t> captures_;
};

// One name for each word in the braces of "*.{q,k,v}.*".
std::vector<NewName> new_names(Text text, const Glob& glob);

}  // namespace plica::cli
