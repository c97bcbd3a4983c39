#include "glob.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <limits>

namespace plica::cli {
namespace {

using Tokens = std::vector<std::string>;

constexpr std::size_t kMostAlternatives = 1024;
constexpr std::size_t kLongestGlob = 4096;
constexpr int kDeepest = 16;

// Takes one token off the front. A plain character gets a backslash.
std::string take_token(Text& text) {
  std::size_t length = text[0] == '\\' ? 2 : 1;
  if (text[0] == '[') length = text.find(']', text.starts_with("[!") ? 3 : 2) + 1;
  if (length == 0 || length > text.size()) {
    throw UsageError(fmt::format(
        "nothing closes or follows its {0}; for the character itself, write \\{0}", text[0]));
  }
  const std::string token(text.substr(0, length));
  text.remove_prefix(length);
  return length == 1 && token != "*" && token != "?" ? '\\' + token : token;
}

// Takes text off the front, up to the end of an alternative if it is within braces.
std::vector<Tokens> take_alternatives(Text& text, int depth) {
  std::vector<Tokens> heads(1);
  while (!text.empty() && (depth == 0 || (text[0] != ',' && text[0] != '}'))) {
    if (text[0] != '{') {
      const std::string token = take_token(text);
      for (Tokens& head : heads) head.push_back(token);
      continue;
    }
    if (depth == kDeepest)
      throw UsageError(fmt::format("its braces nest more than {} deep", kDeepest));
    std::vector<Tokens> longer;
    while (text[0] != '}') {
      text.remove_prefix(1);
      for (const Tokens& tail : take_alternatives(text, depth + 1)) {
        if (longer.size() + heads.size() > kMostAlternatives) {
          throw UsageError(fmt::format("it has more than {} alternatives", kMostAlternatives));
        }
        for (const Tokens& head : heads)
          std::ranges::copy(tail, std::back_inserter(longer.emplace_back(head)));
      }
      if (text.empty())
        throw UsageError("nothing closes its {; for the character itself, write \\{");
    }
    text.remove_prefix(1);
    heads = std::move(longer);
  }
  return heads;
}

bool is_within_character(char c) { return (c & 0xC0) == 0x80; }

bool accepts(const std::string& token, char c) {
  if (token[0] == '\\') return token[1] == c;
  return token == "?" ? !is_within_character(c)
                      : fnmatch(token.c_str(), std::string(1, c).c_str(), 0) == 0;
}

// At a mismatch only the last `*` need grow.
std::optional<std::vector<Text>> match_tokens(const Tokens& tokens, Text name) {
  std::vector<Text> taken;
  std::size_t after_star = 0;
  std::size_t star_begin = 0;
  for (std::size_t t = 0, at = 0; t < tokens.size() || at < name.size();) {
    if (t < tokens.size() && tokens[t] == "*") {
      taken.emplace_back();
      after_star = ++t;
      star_begin = at;
    } else if (t < tokens.size() && at < name.size() && accepts(tokens[t], name[at])) {
      ++at;
      while (tokens[t] == "?" && at < name.size() && is_within_character(name[at])) ++at;
      ++t;
    } else if (!taken.empty() && star_begin + taken.back().size() < name.size()) {
      taken.back() = name.substr(star_begin, taken.back().size() + 1);
      t = after_star;
      at = star_begin + taken.back().size();
    } else {
      return std::nullopt;
    }
  }
  return taken;
}

}  // namespace

Glob::Glob(Text text) : text_(text) {
  if (text.size() > kLongestGlob)
    throw UsageError(fmt::format("it is longer than {} bytes", kLongestGlob));
  alternatives_ = take_alternatives(text, 0);
}

std::size_t Glob::stars() const {
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const Tokens& tokens : alternatives_)
    fewest = std::min<std::size_t>(fewest, std::ranges::count(tokens, "*"));
  return fewest;
}

std::optional<std::vector<Text>> Glob::match(Text name) const {
  for (const Tokens& tokens : alternatives_) {
    if (auto taken = match_tokens(tokens, name)) return taken;
  }
  return std::nullopt;
}

std::size_t Glob::alternative_for(Text name) const {
  const auto matches = [&](const Tokens& tokens) { return match_tokens(tokens, name).has_value(); };
  return std::ranges::find_if(alternatives_, matches) - alternatives_.begin();
}

}  // namespace plica::cli
