#include <hdf5_hl.h>

#include <algorithm>

#include "base/shapes.h"
#include "base/text.h"
#include "io/chunked/attributes.h"
#include "io/chunked/encoding.h"
#include "io/chunked/fill_value.h"
#include "io/chunked/formats.h"
#include "io/hdf5/hdf5_attributes.h"
#include "io/saving.h"
#include "io/value_stream.h"

namespace plica::io {
namespace {

// Other filters would need a plugin in the reader.
std::optional<Codec> hdf5_codec(const SaveOptions& options) {
  return chosen_codec(options.compress, "HDF5", "gzip", " gzip ");
}

// None for values in one piece. HDF5's chunks may not be larger than their array.
std::optional<Chunking> chunking_for(const Description& array, SaveOptions options) {
  const bool has_chunks = options.chunks && options.chunks->size() == array.shape.size();
  for (std::size_t i = 0; has_chunks && array.bytes > 0 && i < array.shape.size(); ++i)
    (*options.chunks)[i] = std::min((*options.chunks)[i], array.shape[i]);
  Chunking chunking(array, options);
  if (array.shape.empty() || array.bytes == 0 || (!has_chunks && !options.compress))
    return std::nullopt;
  return chunking;
}

class Hdf5Writer {
 public:
  Hdf5Writer(const std::string& path, const SaveOptions& options, Saving& saving)
      : options_(options), saving_(saving), output_(path) {
    const h5::Lock lock;
    const h5::Id access = h5::file_access();
    // Attributes beyond 64 KB need the format of version 1.8.
    h5::checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    file_ = h5::Id(H5Fcreate(output_.hidden_name().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
    names_ = h5::Id(H5Pcreate(H5P_LINK_CREATE));
    h5::checked(H5Pset_char_encoding(names_, H5T_CSET_UTF8));
  }
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;
  ~Hdf5Writer() { saving_.workspace.abandon(); }

  void add_group(const std::string& path) const {
    const h5::Lock lock;
    if (!path.empty())
      h5::Id(H5Gcreate2(file_, path.c_str(), names_, H5P_DEFAULT, H5P_DEFAULT)).close();
  }

  void add_attributes(const std::string& group, const Attributes& attributes) const {
    const h5::Lock lock;
    h5::write_attributes(h5::Id(H5Gopen2(file_, ('/' + group).c_str(), H5P_DEFAULT)), attributes,
                         std::nullopt);
  }

  // netCDF skips a variable of an enumeration that has no name.
  void add_type(const std::string& path, hid_t type) const {
    const h5::Lock lock;
    h5::checked(
        H5Tcommit2(file_, path.c_str(), h5::Id(H5Tcopy(type)), names_, H5P_DEFAULT, H5P_DEFAULT));
  }

  void add_dataset(const Archive& archive, const std::string& name,
                   const std::optional<Chunking>& chunking) {
    const auto [values, details] = saving_.begin(archive, name);
    Codecs codecs;
    if (const std::optional<Codec> gzip = hdf5_codec(options_); gzip && chunking)
      codecs = {{Codec::Kind::kShuffle, 0, itemsize(values.dtype())},
                {Codec::Kind::kZlib, gzip->level}};
    const h5::Id dataset = create(name, values, chunking, codecs, details);
    written_[name] = {values.shape(), details.axes};
    if (values.size() == 0) return;
    chunking ? write_chunks(dataset, values, *chunking, codecs) : write_whole(dataset, values);
  }

  // An axis gets as its scale the nearest array of its name and size. netCDF wants scales for all
  // axes or none, so the others get placeholders, or labels if none has a scale.
  void name_axes() {
    const h5::Lock lock;
    for (const auto& [name, array] : std::map(written_)) {
      const h5::Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
      const std::vector<std::string> axes = complete_axes({.axes = array.axes});
      bool has_scale = false;
      for (std::size_t i = 0; i < axes.size(); ++i)
        has_scale |= !scale_for(name, axes[i], array.shape[i]).empty();
      for (std::size_t i = 0; i < axes.size(); ++i) {
        if (has_scale) {
          attach_scale(dataset, name, i, axes[i], array.shape[i]);
        } else if (!array.axes[i].empty()) {
          h5::checked(H5DSset_label(dataset, i, axes[i].c_str()));
        }
      }
    }
  }

  SavedFiles commit(const std::string& path) {
    {
      const h5::Lock lock;
      h5::checked(H5Fflush(file_, H5F_SCOPE_LOCAL));
      file_.close();
    }
    saving_.workspace.finish_flushing();
    return saving_.commit(path, output_);
  }

 private:
  struct Written {
    Shape shape;
    std::vector<std::string> axes;
  };

  h5::Id create(const std::string& name, const Tensor& values,
                const std::optional<Chunking>& chunking, const Codecs& codecs,
                const Details& details) const {
    const h5::Lock lock;
    const h5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
    if (chunking) {
      h5::checked(H5Pset_chunk(creation, values.ndim(), h5::sizes_of(chunking->chunk).data()));
    } else {
      h5::checked(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
      h5::checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    if (!codecs.empty()) {
      h5::checked(H5Pset_shuffle(creation));
      h5::checked(H5Pset_deflate(creation, codecs.back().level));
    }
    const h5::Id type = h5::type_of(values.dtype(), details.labels);
    if (const std::optional<Scalar> fill = fill_value_of(details, values.dtype()))
      h5::checked(H5Pset_fill_value(creation, type, fill->data()));
    h5::Id dataset(H5Dcreate2(file_, name.c_str(), type, h5::space_of(values.shape()), names_,
                              creation, H5P_DEFAULT));
    Attributes attributes = details.attributes;
    if (is_placeholder(details)) {
      const Json text = Json::parse(attributes.extract(kPlaceholderAttribute).mapped().json);
      h5::checked(H5DSset_scale(dataset, text.get<std::string>().c_str()));
    }
    h5::write_attributes(dataset, attributes, values.dtype());
    return dataset;
  }

  // The library has made room for the values, and never touches that.
  void write_whole(hid_t dataset, const Tensor& values) const {
    const Index offset =
        (h5::Lock(), static_cast<Index>(h5::checked(static_cast<Index>(H5Dget_offset(dataset)))));
    output_.file().reserve(offset + values.size() * itemsize(values.dtype()));
    ValueStream(values, saving_.workspace, {nullptr, offset, nullptr, &output_.file()}).next();
    saving_.workspace.finish_writing();
  }

  void write_chunks(hid_t dataset, const Tensor& values, const Chunking& chunking,
                    const Codecs& codecs) const {
    const auto put = [&](Index number, std::string_view bytes) {
      Indices start = unflatten(number, chunking.grid);
      for (std::size_t i = 0; i < start.size(); ++i) start[i] *= chunking.chunk[i];
      const h5::Lock lock;
      h5::checked(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, h5::sizes_of(start).data(), bytes.size(),
                                 bytes.data()));
    };
    encode_pieces(chunking.in_order(values, 0), saving_.workspace,
                  {codecs, chunking.chunk_bytes, chunking.chunk_bytes, false, put});
  }

  void attach_scale(hid_t dataset, const std::string& name, unsigned number, std::string axis,
                    Index size) {
    const std::string group = name.substr(0, name.rfind('/') + 1);
    std::string path = scale_for(name, axis, size);
    while (path.empty()) {
      std::ranges::replace(axis, '/', '_');
      if (h5::checked(H5Lexists(file_, (group + axis).c_str(), H5P_DEFAULT)) == 0) {
        const h5::Id placeholder(H5Dcreate2(file_, (group + axis).c_str(), h5::type_of(float32),
                                            h5::space_of({size}), names_, H5P_DEFAULT,
                                            H5P_DEFAULT));
        h5::checked(H5DSset_scale(placeholder, kPlaceholderText));
        written_[group + axis] = {{size}, {axis}};
      } else {
        saving_.losses.add("the name of the axis " + in_quotes_shortened(axis), name);
        axis += fmt::format("_{}", size);
      }
      path = scale_for(name, axis, size);
    }
    const h5::Id scale(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
    if (h5::checked(H5DSis_scale(scale)) == 0)
      h5::checked(H5DSset_scale(scale, H5Aexists(scale, "NAME") > 0 ? nullptr : axis.c_str()));
    if (path != name) h5::checked(H5DSattach_scale(dataset, scale, number));
  }

  std::string scale_for(std::string group, const std::string& axis, Index size) const {
    while (!group.empty()) {
      group.resize(group.find_last_of('/', group.size() - 2) + 1);
      const auto found = written_.find(group + axis);
      if (found != written_.end() && found->second.shape == Shape{size} &&
          found->second.axes == std::vector{axis}) {
        return found->first;
      }
    }
    return "";
  }

  const SaveOptions& options_;
  Saving& saving_;
  OutputFile output_;
  h5::Id file_;
  h5::Id names_;  // How links are made.
  std::map<std::string, Written> written_;
};

// What a save comes to, once all that can be has been checked.
struct Hdf5Job {
  Hdf5Job(const Archive& archive, const SaveOptions& options) : groups(groups_of(archive)) {
    hdf5_codec(options);
    check_ranks(archive, options);
    for (const std::string& name : archive.names()) {
      const Description array = archive.member(name).describe();
      const auto& chunking = arrays.emplace_back(name, chunking_for(array, options)).second;
      bytes = checked_add("its size", bytes, chunking ? chunking->bytes : array.bytes);
      if (array.shape.size() > H5S_MAX_RANK) {
        fail("{} has {} axes, and HDF5 allows {}; reshape it", in_quotes_shortened(name),
             array.shape.size(), H5S_MAX_RANK);
      }
      const h5::Lock lock;
      h5::type_of(array.dtype.value_or(uint8));
    }
  }

  Groups groups;
  std::vector<std::pair<std::string, std::optional<Chunking>>> arrays;
  Index bytes = 0;
};

}  // namespace

void check_hdf5(const std::string& /*path*/, const Archive& archive, const SaveOptions& options) {
  const Hdf5Job job(archive, options);
}

SavedFiles write_hdf5(const std::string& path, const Archive& archive, const SaveOptions& options) {
  Hdf5Job job(archive, options);
  Saving saving(path, options, job.bytes);
  Hdf5Writer writer(path, options, saving);
  for (const auto& group : job.groups) writer.add_group(group.first);
  const Origin* const origin = Stored::origin_of(archive);
  for (const auto& [name, type] : origin != nullptr ? origin->types : Attributes()) {
    if (job.groups.contains(std::filesystem::path(name).parent_path()) &&
        !job.groups.contains(name) && !archive.contains(name))
      writer.add_type(name, type.hdf5->type);
  }
  for (const auto& [name, chunking] : job.arrays) writer.add_dataset(archive, name, chunking);
  saving.finish(archive, job.groups);
  for (const auto& [name, attributes] : job.groups) writer.add_attributes(name, attributes);
  writer.name_axes();
  return writer.commit(path);
}

}  // namespace plica::io
