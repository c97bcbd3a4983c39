#include <algorithm>
#include <cstring>
#include <list>
#include <optional>

#include "base/checked.h"
#include "base/fail.h"
#include "base/kinds.h"
#include "base/text.h"
#include "io/json.h"
#include "io/little_endian.h"
#include "io/npy/npy.h"
#include "io/npz/npz.h"
#include "io/npz/zip_source.h"
#include "io/stored.h"
#include "io/value_stream.h"

namespace plica::io {
namespace {

constexpr std::size_t kLongestField = 65535;
constexpr zip_uint32_t kNumPysLevel = 6;
// 1 January 1980, so that equal archives are equal files.
constexpr zip_uint16_t kDate = 1 << 5 | 1;
// The id that Android's tools give a field that only aligns the data.
constexpr zip_uint16_t kPaddingField = 0xD935;

// What a member of the archive holds.
struct Content {
  Content(const Member& from, std::optional<Order> wanted)
      : member(from),
        order(wanted.value_or(Order::C)),
        is_copy(Stored::of(from).format() == kNpzFormat &&
                (!wanted || from.describe().order == order)) {
    if (is_copy) {
      values = Stored::of(from).stored_size();
      return;
    }
    const Description description = from.describe();
    start = npy_start(description, order);
    values = description.bytes;
  }

  Index size() const { return checked_add("its size", std::ssize(start), values); }
  Tensor tensor() const {
    return is_copy ? Stored::of(member).stored_bytes()
                   : npy_data(Stored::of(member).stream(), order);
  }

  const Member& member;
  Order order;
  bool is_copy;
  std::string start;
  Index values;
};

// It is loaded when libzip comes to it, and let go at its end.
class MemberSource final : public ZipSource {
 public:
  MemberSource(std::string name, Content content, Workspace& workspace, FiniteWatch& watch,
               std::exception_ptr& thrown)
      : ZipSource(thrown),
        name_(std::move(name)),
        content_(std::move(content)),
        workspace_(workspace),
        watch_(watch) {}

 private:
  zip_int64_t perform(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT:
        return give_size(data, content_.size());
      case ZIP_SOURCE_OPEN: {
        const Tensor values = content_.tensor();
        watch_.begin(name_, values.dtype());
        stream_ = std::make_unique<ValueStream>(values, workspace_);
        left_ = std::as_bytes(std::span(content_.start));
        return 0;
      }
      case ZIP_SOURCE_READ: {
        if (left_.empty()) left_ = stream_->next();
        const std::size_t count = std::min<std::size_t>(length, left_.size());
        std::ranges::copy(left_.first(count), static_cast<std::byte*>(data));
        left_ = left_.subspan(count);
        return static_cast<zip_int64_t>(count);
      }
      default:
        stream_ = nullptr;
        return 0;
    }
  }

  std::string name_;
  Content content_;
  Workspace& workspace_;
  FiniteWatch& watch_;
  std::unique_ptr<ValueStream> stream_;
  std::span<const std::byte> left_;
};

std::string comment_for(const Archive& archive) {
  const std::string comment =
      archive.metadata.empty() ? "" : '{' + metadata_entry(archive.metadata) + '}';
  if (comment.size() > kLongestField) {
    fail("the metadata has {} bytes, and npz has room for {}; save it as safetensors",
         comment.size(), kLongestField);
  }
  return comment;
}

// Whether unzipping would put it outside its folder, on any system.
bool leaves_its_folder(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return name.starts_with('/') || name.find(":/") == 1 ||
         ('/' + name).find("/../") != std::string::npos;
}

std::string member_name(const std::string& name) {
  json_string(name);  // It must be UTF-8.
  if (name.find('\0') != std::string::npos ||
      name.size() + kNpzMemberEnding.size() > kLongestField) {
    fail("npz cannot hold the name {}, which is too long or has a null byte; rename it",
         in_quotes_shortened(name));
  }
  if (leaves_its_folder(name)) {
    fail("npz cannot hold the name {}, which is a path out of the archive; rename it",
         in_quotes_shortened(name));
  }
  return name + std::string(kNpzMemberEnding);
}

}  // namespace

Index npz_bytes(const Archive& archive, const SaveOptions& options) {
  comment_for(archive);
  Index bytes = 0;
  std::optional<DType> unnamed;
  for (const std::string& name : archive.names()) {
    member_name(name);
    const Content content(archive.member(name), options.order);
    bytes = checked_add("its size", bytes, content.values);
    const DType dtype = content.is_copy ? uint8 : content.member.describe().dtype.value_or(uint8);
    if (is_numpy_type(dtype)) continue;
    if (const DType other = std::exchange(unnamed, dtype).value_or(dtype); other != dtype) {
      fail<TypeError>(
          "npz can name neither {} nor {}, so they could not be told apart; save as safetensors",
          plica::name(other), plica::name(dtype));
    }
  }
  return bytes;
}

void write_npz(Output& output, const Archive& archive, const SaveOptions& options,
               FiniteWatch& watch) {
  if (output.file() == nullptr)
    fail("npz cannot go to a pipe; save it to a file, or as safetensors");
  const std::string comment = comment_for(archive);
  if (archive.size() == 0) {  // libzip would write no file.
    return output.write(std::string(kEndOfZipDirectory).append(16, '\0') +
                        little_endian(comment.size(), 2) + comment);
  }
  std::list<MemberSource> sources;
  ZipFile zip(*output.file(), true);
  zip.check(zip_set_archive_comment(zip.get(), comment.data(), comment.size()) == 0);
  Index end = 0;
  for (const std::string& name : archive.names()) {
    const Content content(archive.member(name), options.order);
    const std::string stored_name = member_name(name);
    zip_source_t* const source =
        sources.emplace_back(name, content, output.workspace(), watch, zip.thrown()).handle();
    const zip_int64_t index =
        zip_file_add(zip.get(), stored_name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    zip.check(index >= 0 && zip_file_set_dostime(zip.get(), index, 0, kDate, 0) == 0 &&
              zip_set_file_compression(zip.get(), index,
                                       options.compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                       kNumPysLevel) == 0);
    if (options.compress) continue;
    // A local header has 30 bytes, the name, the zip64 sizes if need be, and this field.
    end += 30 + std::ssize(stored_name) + (content.size() >= Index{ZIP_UINT32_MAX} ? 20 : 0) + 4;
    std::vector<zip_uint8_t> padding(2 + floor_mod(-end - 2, kDataAlignment));
    padding[0] = kDataAlignment;
    zip.check(zip_file_extra_field_set(zip.get(), index, kPaddingField, ZIP_EXTRA_FIELD_NEW,
                                       padding.data(), padding.size(), ZIP_FL_LOCAL) == 0);
    end = checked_add("its size", end + std::ssize(padding), content.size());
  }
  output.reserve(end);
  zip.close();
}

}  // namespace plica::io
