#include "io/pytorch/pytorch.h"

#include <plica/math.h>

#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "graph/source.h"
#include "io/input.h"
#include "io/little_endian.h"
#include "io/npz/zip_reader.h"
#include "io/pytorch/flatten.h"
#include "io/stored.h"

namespace plica::io {
namespace {

constexpr std::string_view kPickleMember = "/data.pkl";
// The number that the first pickle of the legacy kind holds, and its opcodes.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";
constexpr Index kLegacyVersion = 1001;
constexpr Index kCountBytes = 8;

struct TorchStorage {
  Index bytes;
  std::function<Tensor(Range part, const Request&)> read;  // As uint8.
  bool is_swapped = false;
};
using TorchStorages = std::map<std::string, TorchStorage>;  // By their keys.

class TorchMember final : public FileMember {
 public:
  TorchMember(std::shared_ptr<const OpenedFile> file, std::string name, TensorRecord record,
              TorchStorage storage, std::shared_ptr<const Request> request)
      : FileMember(std::move(file), std::move(name), std::move(request)),
        record_(std::move(record)),
        storage_(std::move(storage)) {}

  Description describe() const override {
    return guarded([&] { return description_of(dtype(), record_.shape); });
  }

 private:
  DType dtype() const {
    if (record_.dtype) return *record_.dtype;
    fail<TypeError>("plica lacks the type {}; leave the tensor out, or cast it in PyTorch",
                    record_.type_name);
  }

  Tensor read(const Request& request) const override {
    const bool is_opened = request.access == Access::kOpen;
    const Description flat = description_of(dtype(), {record_.bytes.size() / itemsize(dtype())});
    const Tensor reached =
        tensor_in(storage_.read(record_.bytes, request), flat, storage_.is_swapped, request.access);
    Operand view = Internals::operand("load", reached);
    view.layout = Layout(record_.shape, record_.strides);
    Tensor tensor = Internals::tensor(std::move(view), is_opened);
    if (!record_.is_conjugated && !record_.is_negated) return tensor;
    if (record_.is_conjugated) tensor = conj(tensor);
    if (record_.is_negated) tensor = negative(tensor);
    return is_opened ? tensor : tensor.copy();
  }

  TensorRecord record_;
  TorchStorage storage_;
};

// transformers asks for "format": "pt" in safetensors.
void set_format(Metadata& metadata) {
  const auto [entry, is_new] = metadata.emplace("format", "pt");
  if (is_new || entry->second == "pt") return;
  std::string key = "format_";
  while (metadata.contains(key)) key += '_';
  metadata[key] = std::exchange(entry->second, "pt");
}

TorchStorage storage_for(const std::string& name, const TensorRecord& record,
                         const TorchStorages& storages) {
  // NumPy's values have no key, and those of a type that plica lacks are never read.
  if (record.held || !record.dtype) {
    const auto read = [held = record.held](Range part, const Request& /*how*/) {
      return filled_bytes(part.size(), [&](std::byte* to) {
        held->copy(reinterpret_cast<char*>(to), part.size(), part.begin);
      });
    };
    return {record.bytes.size(), read, record.is_held_swapped};
  }
  const auto storage = storages.find(record.storage.key);
  if (storage == storages.end() || storage->second.bytes != record.storage.bytes) {
    fail(
        "the file is damaged: tensor {} needs the storage {} of {} bytes, which {}; download or "
        "write it again",
        in_quotes_shortened(name), in_quotes(record.storage.key), record.storage.bytes,
        storage == storages.end() ? "is missing" : fmt::format("has {}", storage->second.bytes));
  }
  return storage->second;
}

Archive torch_archive(const std::shared_ptr<const OpenedFile>& file, const Pickle& pickle,
                      const TorchStorages& storages, const Request& request) {
  Flattened contents = flattened(pickle);
  Archive archive = Stored::empty_archive("pytorch", {{file}});
  archive.metadata = std::move(contents.metadata);
  set_format(archive.metadata);
  const auto shared = std::make_shared<const Request>(request);
  for (auto& [name, record] : contents.tensors) {
    TorchStorage storage = storage_for(name, record, storages);
    if (archive.contains(name)) {
      fail("two of its tensors would be called {}; save it with other keys",
           in_quotes_shortened(name));
    }
    archive.set(name, Stored::member(std::make_shared<TorchMember>(file, name, std::move(record),
                                                                   std::move(storage), shared)));
  }
  return archive;
}

// The one that lies least deep. Null if there is none.
const ZipEntry* pickle_entry(const ZipReader& zip) {
  const ZipEntry* found = nullptr;
  for (const ZipEntry& entry : zip.entries()) {
    if (entry.name.ends_with(kPickleMember) &&
        (found == nullptr || entry.name.size() < found->name.size())) {
      found = &entry;
    }
  }
  return found;
}

std::string whole_member(ZipReader& zip, const ZipEntry& entry, const Request& request) {
  if (entry.size > kLongestDirectory) {
    fail("its {} has {} bytes, beyond the limit of {}; save it in shards",
         in_quotes_shortened(entry.name), entry.size, kLongestDirectory);
  }
  const Tensor bytes = zip.input(entry)->take(entry.size, request.with(Access::kRead));
  return {bytes.data<std::uint8_t>(), bytes.data<std::uint8_t>() + entry.size};
}

bool is_big_endian(const std::string& order) {
  if (order != "big" && order != "little") {
    fail("the file is damaged: its byte order is {}; download or write it again",
         in_quotes_shortened(order));
  }
  return order == "big";
}

}  // namespace

bool is_pytorch(const ZipReader& zip) { return pickle_entry(zip) != nullptr; }

Archive read_pytorch(const std::shared_ptr<ZipReader>& zip, const Request& request) {
  const ZipEntry& main = *pickle_entry(*zip);
  const std::string folder = main.name.substr(0, main.name.size() - kPickleMember.size() + 1);
  std::map<std::string, ZipEntry> entries;
  for (ZipEntry entry : zip->entries()) {
    // PyTorch can be told not to compute checksums, and then writes 0 for all.
    if (main.checksum == 0U) entry.checksum = std::nullopt;
    if (entry.name.starts_with(folder) &&
        !entries.emplace(entry.name.substr(folder.size()), entry).second) {
      fail("the archive is damaged: {} is there twice", in_quotes_shortened(entry.name));
    }
  }
  const bool is_swapped = entries.contains("byteorder") &&
                          is_big_endian(whole_member(*zip, entries.at("byteorder"), request));
  TorchStorages storages;
  for (const auto& named : entries) {
    constexpr std::string_view kData = "data/";
    if (!named.first.starts_with(kData)) continue;
    const auto read = [zip, entry = named.second](Range part, const Request& how) {
      return zip->input(entry, part.begin)->take(part.size(), how);
    };
    storages.emplace(named.first.substr(kData.size()),
                     TorchStorage{named.second.size, read, is_swapped});
  }
  const std::string bytes = whole_member(*zip, entries.at("data.pkl"), request);
  const Pickle pickle = unpickle(
      [&](Index offset, Index count) { return bytes.substr(offset, count); }, check_torch_name);
  return torch_archive(zip->file(), pickle, storages, request);
}

// From protocol 4 on, a frame of 9 bytes comes first.
bool is_legacy_pytorch(std::string_view head) {
  const std::size_t magic = head.find(kLegacyMagic);
  return head.starts_with('\x80') && (magic == 2 || magic == 11);
}

// Its numbers are little-endian, whichever machine wrote it.
Archive read_legacy_pytorch(const std::shared_ptr<const OpenedFile>& file, const Request& request) {
  Index position = 0;
  const auto next_pickle = [&] {
    Pickle pickle = unpickle(
        [&](Index offset, Index count) {
          return FileInput(file, {position + offset, file->opened_size()}).read(count);
        },
        check_torch_name);
    position += pickle.bytes;
    return pickle;
  };
  next_pickle();  // The magic number.
  if (next_pickle().root->number != kLegacyVersion) fail_pickle("its version is not 1001");
  next_pickle();  // Facts about the machine.
  const Pickle pickle = next_pickle();
  const Pickle keys = next_pickle();
  if (keys.root->kind != Pickled::Kind::kList) fail_pickle("it does not list its storages");

  std::map<std::string, StorageRecord> records;
  for (const Pickled* const persistent : pickle.persistent) {
    const StorageRecord record = storage_record(*persistent);
    records.emplace(record.key, record);
  }
  TorchStorages storages;
  for (const Pickled* const key : keys.root->items) {
    const auto found = records.find(key->text);
    if (found == records.end() || storages.contains(key->text))
      fail_pickle("it lists a storage twice, or one that it does not describe");
    const StorageRecord& record = found->second;
    const Index begin = position + kCountBytes;
    check_length("data", kCountBytes, file->opened_size() - position);
    check_length("data", record.bytes, file->opened_size() - begin);
    const auto count = static_cast<Index>(little_endian(file->read_some(position, kCountBytes)));
    if (count != record.bytes / itemsize(record.dtype)) {
      fail_pickle(fmt::format("it gives the storage {} {} elements, and the storage itself has {}",
                              in_quotes(record.key), record.bytes / itemsize(record.dtype), count));
    }
    const auto read = [file, begin](Range part, const Request& how) {
      return bytes_of(file, {begin + part.begin, begin + part.end}, how);
    };
    storages.emplace(record.key, TorchStorage{record.bytes, read});
    position = begin + record.bytes;
  }
  return torch_archive(file, pickle, storages, request);
}

}  // namespace plica::io
