#include "io/hdf5/hdf5_array.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/chunked/codecs.h"
#include "io/chunked/fill_value.h"
#include "io/input.h"
#include "io/stored.h"
#include "runtime/host_memory.h"

namespace plica::io::h5 {
namespace {

// A dataset without chunks is read in slabs of up to this size.
constexpr Index kSlabBytes = Index{256} << 10;
// Each open dataset has a cache of its own.
constexpr std::size_t kMostOpenDatasets = 16;

constexpr std::pair<H5Z_filter_t, Codec::Kind> kFilters[] = {
    {H5Z_FILTER_DEFLATE, Codec::Kind::kZlib},
    {H5Z_FILTER_SHUFFLE, Codec::Kind::kShuffle},
    {32000, Codec::Kind::kLzf},
    {32001, Codec::Kind::kBlosc},
    {32015, Codec::Kind::kZstd}};

std::set<Reader*>& live_readers() {
  static auto* const readers = new std::set<Reader*>;
  return *readers;
}

Shape slab_of(const Shape& shape, DType dtype) {
  Shape slab = shape;
  Index room = kSlabBytes / itemsize(dtype);
  for (std::size_t i = shape.size(); i-- > 0; room = slab[i] < shape[i] ? 1 : room / slab[i])
    slab[i] = std::clamp<Index>(shape[i], 1, room);
  return slab;
}

// How the values of a dataset get out of the file. plica decodes what it can, on all threads, and
// leaves the rest to the library.
struct Storage {
  DType dtype = uint8;
  Shape shape;
  Shape chunk;
  bool is_chunked = false;
  bool is_plain = false;  // Whether the stored elements are plica's, but for their byte order.
  bool is_swapped = false;
  Index offset = -1;  // Of the values, if they lie in one piece.
  Codecs codecs;
  bool has_other_filters = false;
  Details details;
};

void read_type(hid_t dataset, Storage& storage) {
  Id type(H5Dget_type(dataset));
  storage.dtype = dtype_of(type);
  if (H5Tget_class(type) == H5T_ENUM && storage.dtype != bool_) {
    storage.details.labels = labels_of(type);
    type = Id(H5Tget_super(type));
  }
  storage.is_swapped = storage.dtype != bool_ && H5Tequal(type, type_of(storage.dtype, true)) > 0;
  storage.is_plain = storage.is_swapped || H5Tequal(type, type_of(storage.dtype)) > 0;
}

void read_fill(hid_t creation, Storage& storage) {
  H5D_fill_value_t state{};
  checked(H5Pfill_value_defined(creation, &state));
  if (std::byte bytes[16] = {}; state == H5D_FILL_VALUE_USER_DEFINED) {
    checked(H5Pget_fill_value(creation, type_of(storage.dtype, storage.details.labels), bytes));
    storage.details.fill = json_text(json_of_fill(Scalar(storage.dtype, bytes), false));
  }
}

void read_filters(hid_t creation, Storage& storage) {
  unsigned options = 0;
  checked(H5Pget_chunk_opts(creation, &options));
  storage.has_other_filters = options != 0;
  for (int i = 0; i < checked(H5Pget_nfilters(creation)); ++i) {
    char name[64] = {};
    unsigned flags = 0;
    std::size_t count = 0;
    const H5Z_filter_t filter = checked(
        H5Pget_filter2(creation, i, &flags, &count, nullptr, sizeof name - 1, name, nullptr));
    const auto* const known =
        std::ranges::find(kFilters, filter, &std::pair<H5Z_filter_t, Codec::Kind>::first);
    if (known != std::end(kFilters)) {
      storage.codecs.push_back({known->second, 0, itemsize(storage.dtype)});
      storage.details.codecs.emplace_back(storage.codecs.back().name());
      continue;
    }
    if (H5Zfilter_avail(filter) <= 0) {
      fail<TypeError>("it uses filter {} ({}), which plica lacks; write it again with h5repack",
                      filter, in_quotes(name));
    }
    storage.has_other_filters = true;
    storage.details.codecs.emplace_back(name);
  }
}

Storage storage_of(hid_t dataset, const OpenedFile& file) {
  Storage storage;
  read_type(dataset, storage);
  const Id space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(space) == H5S_NULL)
    fail<TypeError>("it is an empty dataset without a shape, which plica cannot hold; drop it");
  Sizes sizes(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  storage.shape = shape_of(sizes);
  storage.chunk = slab_of(storage.shape, storage.dtype);
  const Id creation(H5Dget_create_plist(dataset));
  read_fill(creation, storage);
  const H5D_layout_t layout = checked(H5Pget_layout(creation));
  if (layout == H5D_VIRTUAL || checked(H5Pget_external_count(creation)) > 0)
    fail<TypeError>("its values lie in other files, which plica does not follow; open those");
  if (layout == H5D_CHUNKED) {
    checked(H5Pget_chunk(creation, static_cast<int>(sizes.size()), sizes.data()));
    storage.chunk = shape_of(sizes);
    storage.is_chunked = true;
    read_filters(creation, storage);
  } else if (layout == H5D_CONTIGUOUS && storage.is_plain && H5Dget_storage_size(dataset) > 0) {
    storage.offset = shape_of({H5Dget_offset(dataset)})[0];
    check_length("data", description_of(storage.dtype, storage.shape).bytes,
                 file.opened_size() - storage.offset);
  }
  return storage;
}

class Dataset final : public StoredArray {
 public:
  Dataset(std::shared_ptr<Reader> reader, std::string name, Storage storage)
      : StoredArray(place_of_member(reader->file().path(), name), storage.dtype, storage.shape,
                    storage.chunk),
        reader_(std::move(reader)),
        name_(std::move(name)),
        storage_(std::move(storage)) {
    details = storage_.details;
    if (storage_.is_chunked) details.chunks = chunk;
  }

  void check_unchanged() const override { reader_->file().check_unchanged(); }

 private:
  bool read_chunk(const Indices& place, std::span<std::byte> into) const override {
    Indices start = place;
    Shape sizes = chunk;
    Index first = 0;
    for (std::size_t i = 0; i < place.size(); ++i) {
      start[i] *= chunk[i];
      sizes[i] = std::min(chunk[i], shape[i] - start[i]);
      first = first * shape[i] + start[i];
    }
    if (storage_.offset >= 0) {
      reader_->file().read(storage_.offset + first * itemsize, product(sizes) * itemsize,
                           into.data());
      return storage_.is_swapped;
    }
    if (storage_.is_chunked && storage_.is_plain && !storage_.has_other_filters &&
        read_stored(sizes_of(start), into)) {
      return storage_.is_swapped;
    }
    read_through_library(sizes_of(start), sizes_of(sizes), into);
    return false;
  }

  // False if the file has no such chunk.
  bool read_stored(const Sizes& start, std::span<std::byte> into) const {
    hsize_t size = 0;
    std::uint32_t skipped = 0;
    Buffer stored;
    {
      const Lock lock;
      const hid_t dataset = reader_->dataset(name_);
      if (H5Dget_chunk_storage_size(dataset, start.data(), &size) < 0 || size == 0) return false;
      if (std::cmp_greater(size, longest_encoding(std::ssize(into))))
        fail("it is damaged: it has {} bytes for values of {}", size, into.size());
      stored = allocate_host(static_cast<Index>(size));
      checked(H5Dread_chunk(dataset, H5P_DEFAULT, start.data(), &skipped, stored.host()));
    }
    Codecs applied;
    for (std::size_t i = 0; i < storage_.codecs.size(); ++i) {
      if (!has_axis(skipped, i)) applied.push_back(storage_.codecs[i]);
    }
    decode_bytes(applied, {static_cast<const char*>(stored.base), size}, into);
    return true;
  }

  void read_through_library(const Sizes& start, const Sizes& sizes,
                            std::span<std::byte> into) const {
    // The library writes nothing for a missing chunk of a dataset that is never filled.
    std::ranges::fill(into, std::byte{0});
    const Lock lock;
    const hid_t dataset = reader_->dataset(name_);
    const Id from(H5Dget_space(dataset));
    const Id to = space_of(chunk);
    if (!shape.empty()) {
      const Sizes zeros(shape.size(), 0);
      checked(
          H5Sselect_hyperslab(from, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
      checked(
          H5Sselect_hyperslab(to, H5S_SELECT_SET, zeros.data(), nullptr, sizes.data(), nullptr));
    }
    checked(H5Dread(dataset, type_of(dtype), to, from, H5P_DEFAULT, into.data()));
  }

  std::shared_ptr<Reader> reader_;
  std::string name_;
  Storage storage_;
};

}  // namespace

// The library shares what it knows of a file among all who have it open, however stale that is.
Reader::Reader(std::shared_ptr<const OpenedFile> opened) : file_(std::move(opened)) {
  const Lock lock;
  for (Reader* const other : live_readers()) other->close_if_changed();
  root_ = Id(H5Fopen(file_->path().c_str(), H5F_ACC_RDONLY, file_access()));
  if (identity_of(file_->path()) != file_->identity())
    throw OSError("the file was replaced while it was opened; try again", ESTALE);
  live_readers().insert(this);
}

Reader::~Reader() {
  const Lock lock;
  live_readers().erase(this);
}

void Reader::close_if_changed() {
  try {
    file_->check_unchanged();
  } catch (const OSError&) {
    datasets_.clear();
    root_ = {};
  }
}

hid_t Reader::dataset(const std::string& name) {
  if (const auto found = datasets_.find(name); found != datasets_.end()) return found->second;
  if (datasets_.size() == kMostOpenDatasets) datasets_.clear();
  return datasets_.emplace(name, Id(H5Dopen2(root_, name.c_str(), H5P_DEFAULT))).first->second;
}

std::shared_ptr<StoredArray> array_of(const std::shared_ptr<Reader>& reader,
                                      const std::string& name) {
  return std::make_shared<Dataset>(reader, name, storage_of(reader->dataset(name), reader->file()));
}

}  // namespace plica::io::h5
