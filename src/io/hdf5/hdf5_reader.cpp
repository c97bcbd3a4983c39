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

// It is the same for all hard links to an object.
hobj_ref_t reference_to(hid_t root, const std::string& path) {
  hobj_ref_t reference{};
  h5::checked(H5Rcreate(&reference, root, path.c_str(), H5R_OBJECT, -1));
  return reference;
}

// Asking the library for the name of a scale would search the whole file each time.
class AxisNamer {
 public:
  void add(hid_t root, const std::string& path) {
    names_.emplace(reference_to(root, path), last_part(path));
  }

  // An axis is named for its first scale, as in netCDF, or else by its label. Any other scale or
  // label counts as unread.
  void name_axes(hid_t dataset, const std::string& path, std::size_t rank, Details& details) const {
    std::vector<std::string> axes = scales_of(dataset, rank, details.unread);
    if (h5::text_attribute(dataset, "CLASS") == "DIMENSION_SCALE") {
      if (rank > 0) axes[0] = last_part(path);
      details.attributes.erase("CLASS");
      if (const std::string own = h5::text_attribute(dataset, "NAME");
          own.empty() || own == last_part(path))
        details.attributes.erase("NAME");
    }
    bool has_other_labels = false;
    for (std::size_t i = 0; i < rank; ++i) {
      const std::string label = text_from(
          [&](char* to, std::size_t size) { return H5DSget_label(dataset, i, to, size); });
      if (axes[i].empty()) axes[i] = label;
      has_other_labels |= !label.empty() && label != axes[i];
    }
    if (has_other_labels) details.unread.emplace_back(DIMENSION_LABELS);
    if (std::ranges::count(axes, "") < std::ssize(axes)) details.axes = axes;
  }

 private:
  std::vector<std::string> scales_of(hid_t dataset, std::size_t rank,
                                     std::vector<std::string>& unread) const {
    std::vector<std::string> axes(rank);
    if (rank == 0 || h5::checked(H5Aexists(dataset, DIMENSION_LIST)) == 0) return axes;
    const h5::Id attribute(H5Aopen(dataset, DIMENSION_LIST, H5P_DEFAULT));
    std::vector<hvl_t> lists(rank);
    if (std::cmp_not_equal(H5Sget_simple_extent_npoints(h5::Id(H5Aget_space(attribute))), rank) ||
        H5Aread(attribute, h5::Id(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()) < 0) {
      return axes;
    }
    if (std::ranges::any_of(lists, [](const hvl_t& scales) { return scales.len > 1; }))
      unread.emplace_back(DIMENSION_LIST);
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

// The paths of the datasets. Groups, named types and links go into `origin`.
std::vector<std::string> walk_links(hid_t root, Origin& origin) {
  std::vector<std::string> datasets;
  add_group(h5::Id(H5Gopen2(root, "/", H5P_DEFAULT)), "", origin);
  std::set<hobj_ref_t> groups = {reference_to(root, "/")};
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
        const H5I_type_t kind = opened < 0 ? H5I_DATASET : H5Iget_type(object);
        if (kind == H5I_DATASET) {
          datasets.push_back(path);
        } else if (kind == H5I_DATATYPE) {
          const auto named = std::make_shared<detail::Hdf5Value>();
          named->type = h5::Id(H5Tcopy(object));
          origin.types[path].hdf5 = named;
        } else if (groups.insert(reference_to(root, path)).second) {
          add_group(object, path, origin);
        } else {
          origin.unread.push_back("the link " + in_quotes_shortened(path));
        }
      });
  return datasets;
}

}  // namespace

Archive read_hdf5(const std::shared_ptr<const OpenedFile>& file, const Request& request) {
  const h5::Lock lock;
  const auto reader = std::make_shared<h5::Reader>(file);
  Origin origin{.files = {file}, .path = file->path()};
  const std::vector<std::string> paths = walk_links(reader->root(), origin);
  AxisNamer namer;
  for (const std::string& path : paths) namer.add(reader->root(), path);
  for (const std::string& path : paths) {
    const auto make = [&] {
      const std::shared_ptr<StoredArray> array = h5::array_of(reader, path);
      const hid_t dataset = reader->dataset(path);
      Details own = h5::attributes_of(dataset);
      array->details.attributes = std::move(own.attributes);
      array->details.unread = std::move(own.unread);
      namer.name_axes(dataset, path, array->shape.size(), array->details);
      return array;
    };
    origin.members.emplace(path,
                           chunked_member(place_of_member(file->path(), path), request, make));
  }
  return archive_of_groups("hdf5", std::move(origin), paths);
}

}  // namespace plica::io
