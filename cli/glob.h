#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fields.h"

namespace plica::cli {

// A pattern for names, with `*`, `?`, `[0-3]`, `{a,b}`, and `\` before a plain character. Unlike
// fnmatch, it tells what each `*` stood for.
class Glob {
 public:
  explicit Glob(Text text);

  const std::string& text() const { return text_; }
  std::size_t alternatives() const { return alternatives_.size(); }
  // The fewest `*` of any alternative.
  std::size_t stars() const;
  // What each `*` took, the earlier ones as little as they can. None if the name does not match.
  std::optional<std::vector<Text>> match(Text name) const;
  // Whether the name matches, or is the glob's own text.
  bool accepts(Text name) const { return name == text_ || match(name); }
  // The number of the first alternative that matches, in the order written, or their count.
  std::size_t alternative_for(Text name) const;

 private:
  // Each token is `*` or `?`, or stands for one byte.
  using Tokens = std::vector<std::string>;

  std::string text_;
  std::vector<Tokens> alternatives_;
};

}  // namespace plica::cli
