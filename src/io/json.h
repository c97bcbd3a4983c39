// JSON from files, in memory that does not depend on how it nests.
#pragma once

#include <plica/shape.h>

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace plica::io {

struct JsonValue {
  enum class Kind : std::uint8_t { kObject, kArray, kString, kSize, kNull, kOther };

  Kind kind;
  std::string text = {};  // Of a string, or the JSON of `kOther`.
  Index size = 0;         // A whole number from 0 to 2^63 - 1.
};

// Visits each value before those within it. `keys` lead to it, with "" for each array on the way.
// `what` names the text in errors.
void walk_json(
    std::string_view text, const char* what,
    const std::function<void(std::span<const std::string> keys, JsonValue value)>& visit);

// Writes one value again from the visits to it and to all within it.
class JsonCopy {
 public:
  // `keys` lead on from that value.
  void add(std::span<const std::string> keys, const JsonValue& value);
  std::string text() const { return text_ + std::string(closers_.rbegin(), closers_.rend()); }

 private:
  std::string text_;
  std::string closers_;
};

// As a JSON string. Throws unless it is UTF-8.
std::string json_string(const std::string& text);

using Metadata = std::map<std::string, std::string>;
inline constexpr std::string_view kMetadataKey = "__metadata__";

// `"__metadata__":{...}`.
std::string metadata_entry(const Metadata& metadata);
// For a visit to that entry, or to a value within it.
void read_metadata(std::span<const std::string> keys, JsonValue value, Metadata& metadata);

}  // namespace plica::io
