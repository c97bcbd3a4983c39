#include "io/json.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "io/stored.h"

namespace plica::io {
namespace {

using Json = nlohmann::json;
using Kind = JsonValue::Kind;

constexpr std::size_t kDeepest = 32;

class Walker final : public Json::json_sax_t {
 public:
  Walker(std::string_view text, const char* what,
         const std::function<void(std::span<const std::string>, JsonValue)>& visit)
      : text_(text), what_(what), visit_(visit) {}

  bool null() override { return found({Kind::kNull}); }
  bool boolean(bool value) override { return found({Kind::kOther, value ? "true" : "false"}); }
  bool number_integer(std::int64_t negative) override {
    return found({Kind::kOther, std::to_string(negative)});
  }
  bool number_unsigned(std::uint64_t number) override {
    const bool fits = number <= std::numeric_limits<Index>::max();
    return fits ? found({Kind::kSize, {}, static_cast<Index>(number)})
                : found({Kind::kOther, std::to_string(number)});
  }
  bool number_float(double /*number*/, const std::string& text) override {
    return found({Kind::kOther, text});
  }
  bool string(std::string& text) override { return found({Kind::kString, std::move(text)}); }
  bool binary(Json::binary_t& /*bytes*/) override { return found({Kind::kOther}); }
  bool start_object(std::size_t /*count*/) override { return open(Kind::kObject); }
  bool start_array(std::size_t /*count*/) override { return open(Kind::kArray); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    keys_.pop_back();
    return true;
  }
  bool key(std::string& text) override {
    keys_.back() = std::move(text);
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    const std::size_t at = std::min(position - 1, text_.size());
    fail("the {} is damaged: it stops being JSON at byte {}, {}", what_, at,
         at == text_.size() ? "where it ends" : "before " + in_quotes(text_.substr(at, 24)));
  }

 private:
  bool found(JsonValue value) {
    visit_(keys_, std::move(value));
    return true;
  }
  bool open(Kind kind) {
    if (keys_.size() == kDeepest)
      fail("the {} nests more than {} deep, the limit", what_, kDeepest);
    found({kind});
    keys_.emplace_back();
    return true;
  }

  std::string_view text_;
  const char* what_;
  const std::function<void(std::span<const std::string>, JsonValue)>& visit_;
  std::vector<std::string> keys_;
};

}  // namespace

void walk_json(std::string_view text, const char* what,
               const std::function<void(std::span<const std::string>, JsonValue)>& visit) {
  Walker walker(text, what, visit);
  Json::sax_parse(text.begin(), text.end(), &walker);
}

void JsonCopy::add(std::span<const std::string> keys, const JsonValue& value) {
  for (; closers_.size() > keys.size(); closers_.pop_back()) text_ += closers_.back();
  if (keys.empty()) text_.clear();
  if (!keys.empty() && !text_.ends_with('{') && !text_.ends_with('[')) text_ += ", ";
  if (closers_.ends_with('}')) text_ += json_string(keys.back()) + ": ";
  const bool is_object = value.kind == Kind::kObject;
  if (is_object || value.kind == Kind::kArray) {
    text_ += is_object ? '{' : '[';
    closers_ += is_object ? '}' : ']';
    return;
  }
  text_ += value.kind == Kind::kString ? json_string(value.text)
           : value.kind == Kind::kSize ? std::to_string(value.size)
           : value.kind == Kind::kNull ? "null"
                                       : value.text;
}

std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    fail("the text {} is not UTF-8; rename or drop it", in_quotes_shortened(text));
  }
}

std::string metadata_entry(const Metadata& metadata) {
  return fmt::format("\"{}\":{{{}}}", kMetadataKey, joined(metadata, ",", [](const auto& pair) {
                       return json_string(pair.first) + ':' + json_string(pair.second);
                     }));
}

void read_metadata(std::span<const std::string> keys, JsonValue value, Metadata& metadata) {
  if (keys.size() == 1 && (value.kind == Kind::kObject || value.kind == Kind::kNull)) return;
  if (keys.size() == 1 || value.kind != Kind::kString) {
    fail("the header is damaged: {} must map strings to strings", kMetadataKey);
  }
  metadata[keys[1]] = std::move(value.text);
  if (std::ssize(metadata) > kMostMembers)
    fail("the metadata has more than {} entries, the limit", kMostMembers);
}

}  // namespace plica::io
