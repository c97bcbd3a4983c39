#include "io/safetensors/safetensors.h"

#include <algorithm>
#include <functional>

#include "base/checked.h"
#include "base/fail.h"
#include "base/text.h"
#include "io/input.h"
#include "io/little_endian.h"
#include "io/safetensors/safetensors_header.h"
#include "io/stored.h"

namespace plica::io {
namespace {

constexpr Index kLengthBytes = 8;

class SafetensorsMember final : public FileMember {
 public:
  SafetensorsMember(std::shared_ptr<const OpenedFile> file, const SafetensorsHeader::Entry& entry,
                    std::shared_ptr<const Request> request)
      : FileMember(std::move(file), entry.name, std::move(request)),
        description_(entry.description),
        bytes_(entry.bytes) {}

  Description describe() const override { return description_; }

  std::string_view format() const override { return kSafetensorsFormat; }
  Index stored_size() const override { return bytes_.size(); }
  Tensor stored_bytes() const override {
    return guarded([&] { return bytes_of(file_, bytes_, request_->streaming()); });
  }

 private:
  Tensor read(const Request& request) const override {
    if (!description_.dtype) {
      fail<TypeError>(
          "plica cannot compute with the type {}; it can only list it, and copy it to safetensors",
          in_quotes_shortened(description_.type_name));
    }
    return tensor_in(bytes_of(file_, bytes_, request), description_, false, request.access);
  }

  Description description_;
  Range bytes_;
};

// The data of wider types comes first, so that all of it is aligned with no holes.
std::vector<std::size_t> order_of_data(const SafetensorsHeader& header) {
  std::vector<std::size_t> order(header.entries.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
    return itemsize(header.entries[i].description.dtype.value_or(uint8));
  });
  return order;
}

SafetensorsHeader header_for(const Archive& archive) {
  SafetensorsHeader header{{}, archive.metadata};
  for (const std::string& name : archive.names())
    header.entries.push_back({name, archive.member(name).describe(), {}});
  for (const std::size_t i : order_of_data(header)) {
    SafetensorsHeader::Entry& entry = header.entries[i];
    entry.bytes = {header.data_bytes,
                   checked_add("its size", header.data_bytes, entry.description.bytes)};
    header.data_bytes = entry.bytes.end;
  }
  return header;
}

std::string start_of(const SafetensorsHeader& header) {
  std::string text = safetensors_header_text(header);
  text.resize(round_up(kLengthBytes + std::ssize(text), kDataAlignment) - kLengthBytes, ' ');
  if (std::ssize(text) > kLongestDirectory) {
    fail("the header would have {} bytes, beyond the limit of {}; save it in shards", text.size(),
         kLongestDirectory);
  }
  return little_endian(text.size(), kLengthBytes) + text;
}

}  // namespace

// No text has a null byte there, and no length that could be meant begins with a brace.
bool is_safetensors(std::string_view head) {
  if (std::ssize(head) < kLengthBytes) return false;
  const std::size_t first = head.find_first_not_of(" \t\r\n", kLengthBytes);
  if (head.substr(4, 4) == std::string(4, '\0'))
    return first == std::string_view::npos || head[first] == '{';
  return head.substr(kLengthBytes).starts_with("{\"") && head.find('{') == kLengthBytes;
}

Archive read_safetensors(const std::shared_ptr<const OpenedFile>& file, const Request& request) {
  const std::uint64_t claimed = little_endian(file->read_some(0, kLengthBytes));
  if (claimed > kLongestDirectory) {
    fail("the header claims {} bytes, beyond the limit of {}; the file is damaged", claimed,
         kLongestDirectory);
  }
  const auto length = static_cast<Index>(claimed);
  check_length("header", length, file->opened_size() - kLengthBytes);
  SafetensorsHeader header = parse_safetensors_header(file->read_some(kLengthBytes, length));
  const Index data = kLengthBytes + length;
  check_length("data", header.data_bytes, file->opened_size() - data);
  if (const Index spare = file->opened_size() - data - header.data_bytes; spare > 0) {
    fail("the file is damaged: its last {} belong to no tensor", counted(spare, "byte", "bytes"));
  }

  Archive archive = Stored::empty_archive(kSafetensorsFormat, {{file}});
  archive.metadata = std::move(header.metadata);
  const auto shared = std::make_shared<const Request>(request);
  for (SafetensorsHeader::Entry& entry : header.entries) {
    entry.bytes = {data + entry.bytes.begin, data + entry.bytes.end};
    archive.set(entry.name,
                Stored::member(std::make_shared<SafetensorsMember>(file, entry, shared)));
  }
  return archive;
}

std::string safetensors_start(const Archive& archive) { return start_of(header_for(archive)); }

void write_safetensors(Output& output, const Archive& archive, FiniteWatch& watch) {
  const SafetensorsHeader header = header_for(archive);
  const std::string start = start_of(header);
  output.reserve(checked_add("its size", std::ssize(start), header.data_bytes));
  output.write(start);
  for (const std::size_t i : order_of_data(header)) {
    const std::string& name = header.entries[i].name;
    const Stored& member = Stored::of(archive.member(name));
    const Tensor values =
        member.format() == kSafetensorsFormat ? member.stored_bytes() : member.stream();
    watch.begin(name, values.dtype());
    output.write(values);
  }
}

}  // namespace plica::io
