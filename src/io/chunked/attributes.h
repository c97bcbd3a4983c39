// Attributes as JSON, with the NaN and Infinity that Python's writers add to it.
#pragma once

#include <plica/archive.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace plica::io {

using Json = nlohmann::json;

// `what` names the text in errors.
Json parse_json(std::string_view text, const char* what);
// Bytes that are not UTF-8 become replacement characters.
std::string json_text(const Json& value, int indent = -1);

// Anything but an object has none.
Attributes attributes_in(const Json& object);
Json object_of(const Attributes& attributes);

}  // namespace plica::io
