#include "symbolic/pattern.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "symbolic/arithmetic.h"

namespace plica::symbolic {
namespace {

constexpr std::size_t kLongestPattern = 4096;
constexpr std::string_view kArrow = "->";
constexpr std::string_view kEllipsis = "\xE2\x80\xA6";  // As one character.
constexpr std::string_view kSpaces = " \t\r\n";

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {
    // A stray character comes first, as it is often the cause of what looks like another fault.
    while (at_ < text_.size()) {
      if (take(kArrow) || take("...") || take(kEllipsis)) continue;
      // The no-break space, and the block of UTF-8 that has punctuation, arrows and symbols.
      const std::string_view rest = text_.substr(at_);
      const std::size_t symbol = rest.starts_with("\xC2\xA0") ? 2 : rest[0] == '\xE2' ? 3 : 0;
      const bool known = is_name_character(rest[0]) || rest[0] == '(' || rest[0] == ')' ||
                         kSpaces.find(rest[0]) != std::string_view::npos;
      if (symbol > 0 || !known) {
        fault(at_, 1,
              in_quotes(rest.substr(0, std::max<std::size_t>(symbol, 1))) +
                  " has no meaning here; use names, numbers, brackets, \"...\" and one \"->\"");
      }
      ++at_;
    }
    at_ = 0;
  }

  [[noreturn]] void fault(std::size_t at, std::size_t length, std::string_view problem) const {
    const auto width = [](std::string_view part) {
      return static_cast<std::size_t>(
          std::ranges::count_if(part, [](char byte) { return (byte & 0xC0) != 0x80; }));
    };
    std::string line(text_);
    std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
    fail("{}\n  {}\n  {}{}", problem, line, std::string(width(text_.substr(0, at)), ' '),
         std::string(std::max<std::size_t>(width(text_.substr(at, length)), 1), '^'));
  }

  // Reads up to an arrow or the end.
  Side side(bool underscore_allowed) {
    Side groups;
    std::optional<std::size_t> bracket;
    std::set<std::string> seen;
    while (skip_spaces() && !at_arrow()) {
      const std::size_t begin = at_;
      if (take("(")) {
        if (bracket) fault(begin, 1, "brackets cannot nest; write one group");
        bracket = begin;
        groups.push_back({{}, true});
      } else if (take(")")) {
        if (!bracket) fault(begin, 1, "this bracket closes nothing");
        bracket.reset();
      } else {
        Item next = item(underscore_allowed);
        if (next.kind != Item::Kind::kNumber && next.text != "_" &&
            !seen.insert(next.text).second) {
          fault(begin, at_ - begin, next.text + " appears twice on one side; use it once");
        }
        if (!bracket) groups.emplace_back();
        if (next.number != 1) groups.back().items.push_back(std::move(next));
      }
    }
    if (bracket) fault(*bracket, 1, "this bracket is never closed");
    return groups;
  }

  void arrow() {
    if (!take(kArrow)) fault(at_, 1, "there is no \"->\"; write the input, \"->\" and the output");
  }

  void end(std::string_view problem) const {
    if (at_arrow()) fault(at_, kArrow.size(), problem);
  }

 private:
  bool at_arrow() const { return text_.substr(at_).starts_with(kArrow); }

  bool skip_spaces() {
    at_ = std::min(text_.find_first_not_of(kSpaces, at_), text_.size());
    return at_ < text_.size();
  }

  bool take(std::string_view token) {
    const bool found = text_.substr(at_).starts_with(token);
    if (found) at_ += token.size();
    return found;
  }

  Item item(bool underscore_allowed) {
    const std::size_t begin = at_;
    if (take("...") || take(kEllipsis)) return {Item::Kind::kEllipsis, "..."};
    while (at_ < text_.size() && is_name_character(text_[at_]) && text_[at_] != kEllipsis[0]) ++at_;
    const std::string word(text_.substr(begin, at_ - begin));
    if (is_name(word)) {
      if ((word.starts_with('_') || word.ends_with('_')) && !(underscore_allowed && word == "_")) {
        fault(begin, word.size(), "a name cannot begin or end with an underscore");
      }
      return {Item::Kind::kName, word};
    }
    Index number = 0;
    const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (stop != word.data() + word.size()) {
      fault(begin, word.size(), "a name cannot begin with a digit");
    }
    if (error != std::errc() || number == 0) {
      fault(begin, word.size(), "a size in a pattern must be positive and fit 64 bits");
    }
    return {Item::Kind::kNumber, word, number};
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

void check_length(const char* operation, std::string_view text) {
  if (text.size() > kLongestPattern) {
    fail("{}: a pattern of {} bytes is longer than the limit of {}", operation, text.size(),
         kLongestPattern);
  }
}

Pattern parse_pattern(std::string_view text) {
  Parser parser(text);
  Pattern pattern;
  pattern.left = parser.side(false);
  parser.arrow();
  pattern.right = parser.side(false);
  parser.end("there is a second \"->\"; use one");
  return pattern;
}

Side parse_side(std::string_view text) {
  Parser parser(text);
  Side side = parser.side(true);
  parser.end("this takes one side of a pattern; leave out \"->\"");
  return side;
}

bool is_open(const Side& side) { return std::ranges::any_of(side, &Group::is_open); }

Index ellipsis_rank(const Side& side, Index rank) {
  const Index stated = std::ssize(side) - (is_open(side) ? 1 : 0);
  if (rank < stated || (rank > stated && !is_open(side))) {
    fail("the pattern takes {}{}, not {}", counted(stated, "axis", "axes"),
         is_open(side) ? " or more" : "", rank);
  }
  return rank - stated;
}

}  // namespace plica::symbolic
