#include "io/safetensors/safetensors_header.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/shapes.h"
#include "base/text.h"
#include "io/stored.h"

namespace plica::io {
namespace {

using Entry = SafetensorsHeader::Entry;
using Kind = JsonValue::Kind;

// Empty for a type that the format lacks.
std::string code_of(DType dtype) {
  if (dtype == bool_) return "BOOL";
  if (dtype == bfloat16) return "BF16";
  if (dtype == float8_e4m3fn) return "F8_E4M3";
  if (dtype == float8_e5m2) return "F8_E5M2";
  if (dtype == complex128) return "";
  constexpr std::string_view kLetters = "-IUFC";  // In the order of `Kind`.
  return kLetters[static_cast<int>(kind(dtype))] + std::to_string(8 * itemsize(dtype));
}

// The format's types give their bits after their letters, as "F4" and "F6_E2M3" do.
std::optional<Index> bits_of(std::string_view code) {
  const std::size_t digits = code.starts_with("BF") ? 2 : code.find_first_of("FIUC") == 0 ? 1 : 0;
  std::uint8_t bits = 0;
  const auto [end, error] = std::from_chars(code.data() + digits, code.data() + code.size(), bits);
  const bool ends = end == code.data() + code.size() || *end == '_';
  return digits > 0 && error == std::errc() && ends ? std::optional<Index>(bits) : std::nullopt;
}

[[noreturn]] void fail_entry(const std::string& name, std::string_view fault) {
  fail("the header is damaged: {} {}", in_quotes_shortened(name), fault);
}

class Reader {
 public:
  void visit(std::span<const std::string> keys, JsonValue value) {
    if (keys.empty()) return;
    if (keys[0] == kMetadataKey) return read_metadata(keys, std::move(value), header.metadata);
    if (keys.size() == 1) return begin(keys[0], value);
    const std::string& field = keys[1];
    if (field != "dtype" && field != "shape" && field != "data_offsets") return;
    const Kind wanted = field == "dtype"   ? Kind::kString
                        : keys.size() == 2 ? Kind::kArray
                                           : Kind::kSize;
    if (value.kind != wanted || (keys.size() == 2 && !fields_.insert(field).second)) {
      fail_entry(keys[0], "has a bad or repeated " + field);
    }
    Description& description = header.entries.back().description;
    if (field == "dtype") description.type_name = std::move(value.text);
    if (keys.size() == 2) return;
    Indices& list = field == "shape" ? description.shape : offsets_;
    if (list.size() == kMaxRank)
      fail_entry(keys[0], fmt::format("has more than {} axes or offsets, the limit", kMaxRank));
    list.push_back(value.size);
  }

  // Of the last entry, if there is one.
  void finish() {
    if (header.entries.empty()) return;
    auto& [name, description, bytes] = header.entries.back();
    if (fields_.size() < 3 || offsets_.size() != 2 || offsets_[0] > offsets_[1]) {
      fail_entry(name, "needs a dtype, a shape, and two data_offsets in order");
    }
    bytes = {offsets_[0], offsets_[1]};
    description.bytes = bytes.size();
    for (const DType dtype : kDTypes) {
      if (description.type_name.empty() || description.type_name != code_of(dtype)) continue;
      description = description_of(dtype, description.shape);
      break;
    }
    if (const std::optional<Index> each = bits_of(description.type_name);
        each && !description.dtype) {
      const Index bits =
          checked_mul("its shape", checked_numel("its shape", description.shape), *each);
      if (bits % 8 != 0) {
        fail_entry(name, fmt::format("is {} {}, which is no whole number of bytes",
                                     description.type_name, to_string(description.shape)));
      }
      description.bytes = bits / 8;
    }
    if (description.bytes != bytes.size()) {
      fail_entry(name, fmt::format("is {} {}, which has {} bytes, but its offsets span {}",
                                   description.type_name, to_string(description.shape),
                                   description.bytes, bytes.size()));
    }
  }

  SafetensorsHeader header;

 private:
  void begin(const std::string& name, const JsonValue& value) {
    finish();
    if (value.kind != Kind::kObject) fail_entry(name, "is no object");
    if (std::ssize(header.entries) == kMostMembers)
      fail("it has more than {} tensors, the limit", kMostMembers);
    header.entries.push_back({name, {}, {}});
    fields_.clear();
    offsets_ = {};
  }

  std::set<std::string> fields_;
  Indices offsets_;
};

}  // namespace

SafetensorsHeader parse_safetensors_header(std::string_view text) {
  Reader reader;
  walk_json(text, "header", [&](std::span<const std::string> keys, JsonValue value) {
    reader.visit(keys, std::move(value));
  });
  reader.finish();
  SafetensorsHeader& header = reader.header;
  std::vector<const Entry*> sorted;
  sorted.reserve(header.entries.size());
  for (const Entry& entry : header.entries) sorted.push_back(&entry);
  std::ranges::sort(sorted, {}, &Entry::name);
  if (const auto twin = std::ranges::adjacent_find(sorted, {}, &Entry::name);
      twin != sorted.end()) {
    fail_entry((*twin)->name, "is there twice");
  }
  std::ranges::sort(sorted, {}, [](const Entry* entry) {
    return std::pair(entry->bytes.begin, entry->bytes.end);
  });
  for (const Entry* const entry : sorted) {
    if (entry->bytes.begin != header.data_bytes) {
      fail_entry(entry->name,
                 fmt::format("begins at byte {}, and so {} at {}", entry->bytes.begin,
                             entry->bytes.begin < header.data_bytes ? "overlaps data that ends"
                                                                    : "leaves a hole",
                             header.data_bytes));
    }
    header.data_bytes = entry->bytes.end;
  }
  return std::move(header);
}

std::string safetensors_header_text(const SafetensorsHeader& header) {
  std::string text = header.metadata.empty() ? "" : metadata_entry(header.metadata);
  for (const auto& [name, description, bytes] : header.entries) {
    const std::string code =
        description.dtype ? code_of(*description.dtype) : description.type_name;
    if (name == kMetadataKey)
      fail("safetensors keeps the name {} for itself; rename the tensor", name);
    if (description.dtype == complex128) {
      fail<TypeError>(
          "safetensors has no complex128, which {} is; cast it to complex64, or save as npz",
          in_quotes_shortened(name));
    }
    text +=
        fmt::format(R"({}{}:{{"dtype":{},"shape":[{}],"data_offsets":[{},{}]}})",
                    text.empty() ? "" : ",", json_string(name), json_string(code),
                    joined(description.shape, ",", [](Index size) { return std::to_string(size); }),
                    bytes.begin, bytes.end);
  }
  return '{' + text + '}';
}

}  // namespace plica::io
