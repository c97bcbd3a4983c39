// The subscripts of einsum, as NumPy's letters or as einops' names.
#include <plica/products.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/shapes.h"
#include "base/text.h"
#include "ops/products/contraction.h"
#include "symbolic/arithmetic.h"

namespace plica {
namespace {

constexpr std::string_view kDots = "...";
constexpr std::string_view kBlanks = " \t\r\n";
// Ordering takes their number squared.
constexpr std::size_t kMostOperands = 1024;
constexpr std::size_t kLongestSubscripts = 1 << 16;

using Words = std::vector<std::string_view>;

// Names and ellipses.
Words words_of(std::string_view text, bool as_letters) {
  Words words;
  while (!text.empty()) {
    std::size_t length = text.starts_with(kDots) ? kDots.size() : 1;
    if (length == 1 && kBlanks.find(text[0]) == std::string_view::npos) {
      if (!as_letters) length = std::ranges::find_if_not(text, is_name_character) - text.begin();
      const bool is_letter = std::isalpha(static_cast<unsigned char>(text[0])) != 0 && text[0] > 0;
      if (as_letters ? !is_letter : !is_name(text.substr(0, length))) {
        fail(
            "cannot read {}; use letters, or names between spaces, with commas, \"...\" and one "
            "\"->\"",
            in_quotes_shortened(text));
      }
    }
    if (kBlanks.find(text[0]) == std::string_view::npos) words.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  if (std::ranges::count(words, kDots) > 1) fail("one list of indices has two ellipses; use one");
  return words;
}

// One way to read the subscripts. The first indices are those of the ellipsis.
class Reading {
 public:
  Reading(std::span<const std::string_view> inputs, std::optional<std::string_view> output,
          const std::vector<Tensor>& operands, bool as_letters) {
    std::vector<Words> lists;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Words& words = lists.emplace_back(words_of(inputs[i], as_letters));
      const Index spare = operands[i].ndim() - std::ssize(words);
      if (std::ranges::count(words, kDots) > 0 ? spare < -1 : spare != 0) {
        fail("operand {} has shape {}, but its indices are {}; give one for each axis, or \"...\"",
             i + 1, to_string(operands[i].shape()), in_quotes_shortened(inputs[i]));
      }
      open_ = std::max(open_, std::ranges::count(words, kDots) > 0 ? spare + 1 : 0);
    }
    names_.assign(open_, kDots);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      factors_.push_back({operands[i], indices_of(lists[i], operands[i].ndim())});
    output ? name_result(words_of(*output, as_letters)) : imply_result();
  }

  Tensor finish() {
    Shape sizes(names_.size(), 1);
    std::vector<std::size_t> givers(names_.size(), 0);
    for (std::size_t i = 0; i < factors_.size(); ++i) {
      const Axes& indices = factors_[i].indices;
      const Shape shape = factors_[i].tensor.shape();
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Index index = indices[axis];
        const Index first = shape[std::ranges::find(indices, index) - indices.begin()];
        if (first != shape[axis]) {
          fail(
              "index {} repeats in operand {}, of shape {}, with sizes {} and {}; a diagonal needs "
              "one size",
              names_[index], i + 1, to_string(shape), first, shape[axis]);
        }
        if (shape[axis] == 1 || shape[axis] == sizes[index]) continue;
        if (sizes[index] != 1) {
          fail(
              "index {} has size {} in operand {}, of shape {}, but {} in operand {}, of shape {}; "
              "sizes must be equal or 1",
              names_[index], sizes[index], givers[index] + 1,
              to_string(factors_[givers[index]].tensor.shape()), shape[axis], i + 1,
              to_string(shape));
        }
        sizes[index] = shape[axis];
        givers[index] = i;
      }
    }
    return contract("product", std::move(factors_), result_, sizes);
  }

 private:
  struct Named {
    Index index;
    Index uses = 0;
  };

  Axes indices_of(const Words& words, Index rank) {
    Axes indices;
    for (const std::string_view word : words) {
      if (word == kDots) {
        for (Index i = open_ - (rank - std::ssize(words) + 1); i < open_; ++i) indices.push_back(i);
        continue;
      }
      const auto [entry, is_new] = by_name_.try_emplace(word, Named{std::ssize(names_)});
      if (is_new) names_.push_back(word);
      ++entry->second.uses;
      indices.push_back(entry->second.index);
    }
    return indices;
  }

  void name_result(const Words& words) {
    if (open_ > 0 && std::ranges::count(words, kDots) == 0)
      fail("\"...\" stands for axes of the operands, but the result lacks it; add it there");
    for (const std::string_view word : words) {
      if (word != kDots && !by_name_.contains(word))
        fail("index {} of the result is in no operand; remove it", word);
      if (std::ranges::count(words, word) > 1)
        fail("index {} is in the result twice; use it once", word);
    }
    result_ = indices_of(words, open_ + std::ssize(words) - 1);
  }

  // Those that occur once, in the order of their names.
  void imply_result() {
    for (Index i = 0; i < open_; ++i) result_.push_back(i);
    for (const auto& [name, named] : by_name_) {
      if (named.uses == 1) result_.push_back(named.index);
    }
  }

  Index open_ = 0;  // The axes of the longest ellipsis.
  Words names_;
  std::map<std::string_view, Named> by_name_;
  std::vector<Factor> factors_;
  Axes result_;
};

// Whether a list has a word of several letters, and a space between two words.
bool looks_like_names(std::string_view list) {
  const std::size_t first = list.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return false;
  list = list.substr(first, list.find_last_not_of(kBlanks) + 1 - first);
  const auto are_letters = [](char a, char b) {
    return is_name_character(a) && is_name_character(b);
  };
  return list.find_first_of(kBlanks) != std::string_view::npos &&
         std::ranges::adjacent_find(list, are_letters) != list.end();
}

// NumPy ignores spaces, so the ranks of the operands decide between the two readings.
Reading read(std::string_view subscripts, const std::vector<Tensor>& operands) {
  const std::size_t arrow = subscripts.find("->");
  std::optional<std::string_view> output;
  if (arrow != std::string_view::npos) output = subscripts.substr(arrow + 2);
  const std::string_view left = subscripts.substr(0, arrow);
  Words inputs;
  for (std::size_t begin = 0; begin <= left.size(); begin += inputs.back().size() + 1)
    inputs.push_back(left.substr(begin, left.find(',', begin) - begin));
  if (inputs.size() != operands.size()) {
    fail("there are indices for {}, but it got {}; separate those of each by a comma",
         counted(std::ssize(inputs), "operand", "operands"), operands.size());
  }
  const auto attempt = [&](bool as_letters) -> std::optional<Reading> {
    try {
      return Reading(inputs, output, operands, as_letters);
    } catch (const ValueError&) {
      return std::nullopt;
    }
  };
  if (subscripts.find_first_of(" _") == std::string_view::npos)
    return {inputs, output, operands, true};
  std::optional<Reading> letters = attempt(true);
  const bool has_names = std::ranges::any_of(inputs, looks_like_names);
  if (letters && !has_names) return std::move(*letters);
  std::optional<Reading> names = attempt(false);
  if (letters && names) {
    fail(
        "it fits both as letters and as names; leave out the spaces for letters, or put an "
        "underscore or a digit into a name");
  }
  if (letters || names) return std::move(letters ? *letters : *names);
  return {inputs, output, operands, !has_names};
}

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  if (operands.size() > kMostOperands || subscripts.size() > kLongestSubscripts) {
    fail("einsum: it got {} operands and {} characters, beyond {} and {}; multiply some first",
         operands.size(), subscripts.size(), kMostOperands, kLongestSubscripts);
  }
  return in_context([&] { return "einsum " + in_quotes_shortened(subscripts); },
                    [&] { return read(subscripts, operands).finish(); });
}

}  // namespace plica
