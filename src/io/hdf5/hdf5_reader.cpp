#include <hdf5_hl.h>

#include <algorithm>

#include "base/text.h"
#include "io/chunked/formats.h"
#include "io/chunked/travel.h"
#include "io/hdf5/hdf5_array.h"
#include "io/hdf5/hdf5_attributes.h"
#include "io/stored.h"

namespace plica::io {
namespace {

std::string last_part(const std::string& path) {
  return variable_name(path.substr(path.rfind('/') + 1));
}

// `get` fills a buffer of a size, and returns the length that it needs.
template <class Get>
std::string text_from(const Get& get) {
  std::string text(std::max<ssize_t>(get(nullptr, 0), 0), '\0');
  if (!text.empty()) get(text.data(), text.size() + 1);
  return text;
}

// Asking the library for the name of a scale would search the whole file each time.
class AxisNamer {
 public:
  void add(hid_t root, const std::string& path) {
    hobj_ref_t reference{};
    h5::checked(H5Rcreate(&reference, root, path.c_str(), H5R_OBJECT, -1));
    names_.emplace(reference, last_part(path));
  }

  // An axis is named for its first scale, as in netCDF, or else by its label.
  std::vector<std::string> axes_of(hid_t dataset, const std::string& path, std::size_t rank) const {
    std::vector<std::string> axes = scales_of(dataset, rank);
    if (rank > 0 && h5::text_attribute(dataset, "CLASS") == "DIMENSION_SCALE")
      axes[0] = last_part(path);
    for (std::size_t i = 0; i < rank; ++i) {
      if (!axes[i].empty()) continue;
      axes[i] = text_from(
          [&](char* to, std::size_t size) { return H5DSget_label(dataset, i, to, size); });
    }
    if (std::ranges::count(axes, "") == std::ssize(axes)) axes.clear();
    return axes;
  }

 private:
  std::vector<std::string> scales_of(hid_t dataset, std::size_t rank) const {
    std::vector<std::string> axes(rank);
    if (rank == 0 || h5::checked(H5Aexists(dataset, DIMENSION_LIST)) == 0) return axes;
    const h5::Id attribute(H5Aopen(dataset, DIMENSION_LIST, H5P_DEFAULT));
    std::vector<hvl_t> lists(rank);
    if (std::cmp_not_equal(H5Sget_simple_extent_npoints(h5::Id(H5Aget_space(attribute))), rank) ||
        H5Aread(attribute, h5::Id(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()) < 0) {
      return axes;
    }
    for (std::size_t i = 0; i < rank; ++i) {
      const auto found =
          lists[i].len > 0 ? names_.find(*static_cast<hobj_ref_t*>(lists[i].p)) : names_.end();
      H5free_memory(lists[i].p);
      if (found != names_.end()) axes[i] = found->second;
    }
    return axes;
  }

  std::map<hobj_ref_t, std::string> names_;
};

void add_group(hid_t group, const std::string& path, Origin& origin) {
  Details own = h5::attributes_of(group);
  origin.groups[path] = std::move(own.attributes);
  for (const std::string& key : own.unread) {
    origin.unread.push_back(fmt::format("the attribute {} of {}", in_quotes_shortened(key),
                                        in_quotes_shortened('/' + path)));
  }
}

// The paths of the datasets. Groups and links go into `origin`.
std::vector<std::string> walk_links(hid_t root, Origin& origin) {
  std::vector<std::string> datasets;
  add_group(h5::Id(H5Gopen2(root, "/", H5P_DEFAULT)), "", origin);
  Index count = 0;
  h5::for_each_name<H5L_info_t>(
      [&](auto callback, void* data) {
        return H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, callback, data);
      },
      [&](const std::string& path, const H5L_info_t& link) {
        if (++count > kMostMembers) fail("it has more than {} members, the limit", kMostMembers);
        if (std::ranges::count(path, '/') > kDeepestGroup)
          fail("its groups nest more than {} deep, the limit", kDeepestGroup);
        if (link.type != H5L_TYPE_HARD) {
          origin.unread.push_back("the link " + in_quotes_shortened(path));
          return;
        }
        // One that does not open counts as a dataset, and fails when it is asked for.
        const hid_t opened = H5Oopen(root, path.c_str(), H5P_DEFAULT);
        const h5::Id object = opened < 0 ? h5::Id() : h5::Id(opened);
        if (opened < 0 || H5Iget_type(object) == H5I_DATASET) datasets.push_back(path);
        if (opened >= 0 && H5Iget_type(object) == H5I_GROUP) add_group(object, path, origin);
      });
  return datasets;
}

}  // namespace

Archive read_hdf5(const std::shared_ptr<const OpenedFile>& file, const Request& request) {
  const h5::Lock lock;
  const auto reader = std::make_shared<h5::Reader>(file);
  Origin origin{{file}};
  const std::vector<std::string> paths = walk_links(reader->root(), origin);
  AxisNamer namer;
  for (const std::string& path : paths) namer.add(reader->root(), path);
  Archive archive = archive_of_groups("hdf5", std::move(origin));
  for (const std::string& path : paths) {
    archive.set(path, chunked_member(place_of_member(file->path(), path), request, [&] {
                  const std::shared_ptr<StoredArray> array = h5::array_of(reader, path);
                  const hid_t dataset = reader->dataset(path);
                  Details own = h5::attributes_of(dataset);
                  array->details.attributes = std::move(own.attributes);
                  array->details.unread = std::move(own.unread);
                  array->details.axes = namer.axes_of(dataset, path, array->shape.size());
                  return array;
                }));
  }
  return archive;
}

}  // namespace plica::io
