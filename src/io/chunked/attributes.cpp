#include "io/chunked/attributes.h"

#include <cmath>
#include <limits>

#include "io/json.h"

namespace plica::io {
namespace {

// While the library has them, the numbers that JSON lacks are strings that begin with this.
constexpr std::string_view kMark = "not finite: ";
constexpr std::string_view kWords[] = {"NaN", "Infinity", "-Infinity"};
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kValues[] = {std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity};

std::string marked(std::string_view word) {
  return std::string(1, '\x7f').append(kMark).append(word);
}

// Copies the text, but each `from` that begins outside a string becomes the `to` of its number.
template <class From, class To>
std::string with_words_replaced(std::string_view text, const From& from, const To& to) {
  const std::string words[] = {from(0), from(1), from(2)};
  std::string result;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t word = in_string ? 3 : 0;
    while (word < 3 && !text.substr(at).starts_with(words[word])) ++word;
    if (word < 3) {
      result += to(word);
      at += words[word].size();
      continue;
    }
    const std::size_t length = in_string && text[at] == '\\' ? 2 : 1;
    in_string ^= text[at] == '"';
    result += text.substr(at, length);
    at += length;
  }
  return result;
}

std::string bare_word(std::size_t i) { return std::string(kWords[i]); }
std::string quoted_word(std::size_t i) { return '"' + marked(kWords[i]) + '"'; }

void unmark(Json& value) {
  if (value.is_structured()) {
    for (Json& each : value) unmark(each);
  }
  for (std::size_t i = 0; i < 3 && value.is_string(); ++i) {
    if (value == marked(kWords[i])) value = kValues[i];
  }
}

void mark(Json& value) {
  if (value.is_structured()) {
    for (Json& each : value) mark(each);
  } else if (value.is_number_float() && !std::isfinite(value.get<double>())) {
    value = marked(kWords[std::isnan(value.get<double>()) ? 0 : value > 0 ? 1 : 2]);
  }
}

}  // namespace

Json parse_json(std::string_view text, const char* what) {
  const std::string strict = with_words_replaced(text, bare_word, quoted_word);
  walk_json(strict, what, [](std::span<const std::string>, const JsonValue&) {});
  Json value = Json::parse(strict);
  unmark(value);
  return value;
}

std::string json_text(const Json& value, int indent) {
  Json strict = value;
  mark(strict);
  return with_words_replaced(strict.dump(indent, ' ', false, Json::error_handler_t::replace),
                             quoted_word, bare_word);
}

Attributes attributes_in(const Json& object) {
  Attributes attributes;
  if (!object.is_object()) return attributes;
  for (const auto& [key, value] : object.items()) attributes[key] = {json_text(value)};
  return attributes;
}

Json object_of(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [key, value] : attributes) object[key] = parse_json(value.json, "attribute");
  return object;
}

}  // namespace plica::io
