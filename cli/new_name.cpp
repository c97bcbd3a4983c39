#include "new_name.h"

#include <fmt/format.h>

namespace plica::cli {

NewName::NewName(Text text, const Glob& glob) : between_(1) {
  std::size_t stars = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_numbered =
        text[i] == '\\' && i + 1 < text.size() && text[i + 1] >= '0' && text[i + 1] <= '9';
    if (!is_numbered && text[i] != '*') {
      between_.back() += text[i];
      continue;
    }
    const std::size_t number = is_numbered ? text[++i] - '0' : ++stars;
    if (number == 0 || number > glob.stars()) {
      throw UsageError(is_numbered ? fmt::format("there is no \\{}: the old name has {} *, counted "
                                                 "from 1",
                                                 number, glob.stars())
                                   : "the new name has more * than the old");
    }
    captures_.push_back(number - 1);
    between_.emplace_back();
  }
}

// A name that matches by being the glob's own text has taken nothing, and its stars stay.
std::string NewName::filled_in(std::span<const Text> taken) const {
  std::string name = between_[0];
  for (std::size_t i = 0; i < captures_.size(); ++i)
    name.append(taken.empty() ? "*" : taken[captures_[i]]).append(between_[i + 1]);
  return name;
}

std::vector<NewName> new_names(Text text, const Glob& glob) {
  const std::size_t left = text.find('{');
  const std::size_t right = text.find('}');
  if (right == Text::npos || left > right || text.rfind('{') != left || text.rfind('}') != right)
    throw UsageError("the new name needs one pair of braces, with a word for each part");
  std::vector<NewName> names;
  for (const Text word : split(text.substr(left + 1, right - left - 1), ','))
    names.emplace_back(fmt::format("{}{}{}", text.substr(0, left), word, text.substr(right + 1)),
                       glob);
  if (names.size() < 2) throw UsageError("the braces need a word for each of two or more parts");
  return names;
}

}  // namespace plica::cli
