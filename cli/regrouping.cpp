#include "regrouping.h"

#include <fmt/format.h>
#include <plica/detail/checked.h>
#include <plica/detail/context.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "new_name.h"
#include "report.h"

namespace plica::cli {
namespace {

// All that the contents know of one tensor.
struct Item {
  Member member;
  std::optional<Member> strict;
  bool is_chosen;
  Provenance provenance;
};

Item item_of(const Contents& contents, const std::string& name) {
  const auto strict = contents.strict.find(name);
  return {contents.archive.member(name),
          strict == contents.strict.end() ? std::nullopt : std::optional(strict->second),
          contents.chosen && contents.chosen->contains(name), contents.provenance_of(name)};
}

// `name` is without a namesake's number.
void put(Contents& contents, const std::string& option, const std::string& name, const Item& item) {
  const std::string whole = name + item.provenance.number();
  if (contents.archive.contains(whole)) {
    throw ValueError(
        fmt::format("{}: two tensors would be called {}; drop one, or keep a * in the new name",
                    option, in_quotes_shortened(whole)));
  }
  contents.archive.set(whole, item.member);
  if (item.strict) contents.strict.emplace(whole, *item.strict);
  if (item.is_chosen && contents.chosen) contents.chosen->insert(whole);
  if (item.provenance.input > 1) contents.added.emplace(whole, item.provenance);
}

// Takes all tensors out, so that their names change at once and two can swap.
Contents emptied(Contents& contents) {
  Contents before = contents;
  contents.archive.clear();
  contents.strict.clear();
  contents.added.clear();
  if (contents.chosen) contents.chosen->clear();
  contents.is_choosing = false;
  return before;
}

// A tensor as a glob sees it. One that is matched by its number is no namesake any more.
struct Matched {
  std::string name;
  Item item;
  bool matches;

  std::string renamed(const Glob& glob, const NewName& form) const {
    return form.filled_in(glob.match(name).value_or(std::vector<Text>()));
  }
};

Matched matched(const Contents& contents, const std::string& whole, const Glob& glob) {
  Matched tensor{contents.without_number(whole), item_of(contents, whole), false};
  tensor.matches = glob.accepts(tensor.name);
  if (tensor.matches || !glob.accepts(whole)) return tensor;
  tensor.item.provenance.is_namesake = false;
  return {whole, tensor.item, true};
}

// Takes "@..." off the end, if a number follows the @.
Text take_axis(Text& text) {
  const std::size_t at = text.rfind('@');
  if (at == Text::npos || text.find_first_of("-0123456789", at) != at + 1) return "0";
  const Text axis = text.substr(at + 1);
  text = text.substr(0, at);
  return axis;
}

std::size_t place_of_equals(Text text) {
  const std::size_t equals = text.rfind('=');
  if (equals == Text::npos) throw UsageError("there is no =");
  return equals;
}

// The shares from `part.begin` to `part.end`, of `total`.
Tensor share_of(const Tensor& tensor, Index axis, Range part, Index total) {
  const Index size = tensor.dim(axis);
  if (size % total != 0) {
    throw ValueError(fmt::format(
        "axis {} of {} has size {}, which {} shares do not divide; give the axis and the parts' "
        "sizes, as in @0:4096,1024,1024",
        axis, to_string(tensor.shape()), size, total));
  }
  Ranges bounds;
  for (const Index each : tensor.shape()) bounds.push_back({0, each});
  bounds[axis < 0 ? axis + tensor.ndim() : axis] = {size / total * part.begin,
                                                    size / total * part.end};
  return tensor.shrink(bounds);
}

// Where each share begins, and where the last ends.
Indices ends_of_shares(const Indices& shares, std::size_t parts) {
  if (shares.size() != parts || std::ranges::min(shares) < 1)
    throw UsageError(fmt::format("give a positive share for each of the {} parts", parts));
  Indices ends = {0};
  for (const Index share : shares)
    ends.push_back(detail::checked_add("the shares", ends.back(), share));
  return ends;
}

// With digits padded, so that "e.2" comes before "e.10".
std::string sortable(Text name) {
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    key += digits == 0 ? std::string(1, name[at]) : fmt::format("{:0>20}", name.substr(at, digits));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

// The parts of one result, by the glob's alternative, the input and the name.
using Parts = std::multimap<std::tuple<std::size_t, int, std::string>, Matched>;

std::string names_of(const Parts& parts) {
  return joined(parts, ", ", [](const auto& part) {
    return in_quotes_shortened(part.second.name + part.second.item.provenance.number());
  });
}

Item concatenated(const Parts& parts, Index axis, Device device) {
  std::vector<Member> quick;
  std::vector<Member> strict;
  bool is_deferred = false;
  bool is_chosen = false;
  for (const auto& [order, part] : parts) {
    quick.push_back(part.item.member);
    strict.push_back(part.item.strict.value_or(part.item.member));
    is_deferred = is_deferred || part.item.strict;
    is_chosen = is_chosen || part.item.is_chosen;
  }
  const auto join = [=](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) {
      if (tensor.dtype() != tensors[0].dtype()) {
        throw TypeError(fmt::format("the parts are {} and {}; --cast them to one type first",
                                    name(tensors[0].dtype()), name(tensor.dtype())));
      }
      tensor = moved_to(device, tensor);
    }
    return concat(tensors, axis);
  };
  return {Member::combined(quick, join),
          is_deferred ? std::optional(Member::combined(strict, join)) : std::nullopt,
          is_chosen,
          {}};
}

// A part that is missing would not show in the result's other axes.
void check_part_counts(const std::string& option, const std::map<std::string, Parts>& groups) {
  const auto& [first_name, first] = *groups.begin();
  for (const auto& [name, parts] : groups) {
    if (parts.size() == 1) {
      throw ValueError(fmt::format(
          "{}: there is nothing to join {} with; give its parts one new name, or --add their file",
          option, names_of(parts)));
    }
    if (parts.size() != first.size()) {
      throw ValueError(
          fmt::format("{}: {} would have {} parts, but {} {}; if none is missing, give each a "
                      "--concat of its own",
                      option, in_quotes_shortened(first_name), first.size(),
                      in_quotes_shortened(name), parts.size()));
    }
  }
}

void check_alternatives(const std::string& option, const Glob& glob, const Parts& parts) {
  std::set<std::size_t> found;
  for (const auto& [order, part] : parts) found.insert(std::get<0>(order));
  if (found.size() == glob.alternatives()) return;
  throw ValueError(
      fmt::format("{}: {} are only {} of the {} alternatives; if none is missing, take the rest "
                  "out of the braces",
                  option, names_of(parts), found.size(), glob.alternatives()));
}

}  // namespace

Edit rename_edit(Text text) {
  const std::size_t equals = place_of_equals(text);
  const Glob glob(text.substr(0, equals));
  const NewName form(text.substr(equals + 1), glob);
  return [=, option = "--rename " + in_quotes(glob.text())](Contents& contents) {
    contents.matching("--rename", glob);
    const Contents before = emptied(contents);
    for (const std::string& whole : before.archive.names()) {
      const Matched old = matched(before, whole, glob);
      put(contents, option, old.matches ? old.renamed(glob, form) : old.name, old.item);
    }
  };
}

Edit split_edit(Text text) {
  const std::vector<Text> place = split(take_axis(text), ':');
  const std::size_t equals = place_of_equals(text);
  const Glob glob(text.substr(0, equals));
  const std::vector<NewName> forms = new_names(text.substr(equals + 1), glob);
  if (place.size() > 2) throw UsageError("there is more than one : after the @");
  const Index axis = integer(place[0]);
  const Indices ends = ends_of_shares(
      place.size() > 1 ? integers(place[1]) : Indices(forms.size(), 1), forms.size());
  return [=, option = "--split " + in_quotes(glob.text())](Contents& contents) {
    contents.matching("--split", glob);
    const Contents before = emptied(contents);
    for (const std::string& whole : before.archive.names()) {
      const Matched old = matched(before, whole, glob);
      if (!old.matches) put(contents, option, old.name, old.item);
      for (std::size_t i = 0; old.matches && i < forms.size(); ++i) {
        const auto cut = [axis, part = Range{ends[i], ends[i + 1]}, total = ends.back()](
                             const Tensor& tensor) { return share_of(tensor, axis, part, total); };
        Item item = old.item;
        detail::in_context([&] { return "--split " + in_quotes_shortened(whole); },
                           [&] {
                             item.member = item.member.then(cut);
                             if (item.strict) item.strict = item.strict->then(cut);
                           });
        put(contents, option, old.renamed(glob, forms[i]), item);
      }
    }
  };
}

// A result takes the place of the first of its parts in the archive.
Edit concat_edit(Text text) {
  const Index axis = integer(take_axis(text));
  const std::size_t equals = text.rfind('=');
  const Glob glob(text.substr(0, equals));
  const std::optional<NewName> form =
      equals == Text::npos ? std::nullopt : std::optional(NewName(text.substr(equals + 1), glob));
  return [=, option = "--concat " + in_quotes(glob.text())](Contents& contents) {
    contents.matching("--concat", glob);
    const Contents before = emptied(contents);
    const auto result_for = [&](const Matched& old) {
      return form ? old.renamed(glob, *form) : old.name;
    };
    std::map<std::string, Parts> groups;
    for (const std::string& whole : before.archive.names()) {
      const Matched old = matched(before, whole, glob);
      if (!old.matches) continue;
      groups[result_for(old)].emplace(
          std::tuple(glob.alternative_for(old.name), old.item.provenance.input, sortable(old.name)),
          old);
    }
    check_part_counts(option, groups);
    for (const std::string& whole : before.archive.names()) {
      const Matched old = matched(before, whole, glob);
      if (!old.matches) {
        put(contents, option, old.name, old.item);
      } else if (const auto group = groups.extract(result_for(old))) {
        const Parts& parts = group.mapped();
        if (form) check_alternatives(option, glob, parts);
        put(contents, option, group.key(),
            detail::in_context([&] { return "--concat of " + names_of(parts); },
                               [&] { return concatenated(parts, axis, contents.running.device); }));
      }
    }
  };
}

Edit add_edit(Text text) {
  return [path = std::string(text)](Contents& contents) {
    const Archive other = contents.running.open(path);
    const int input = ++contents.inputs;
    std::set<std::string> taken;
    for (const std::string& whole : contents.archive.names())
      taken.insert(contents.without_number(whole));
    for (const std::string& name : other.names()) {
      put(contents, "--add " + in_quotes(path), name,
          {other.member(name), std::nullopt, false, {input, taken.contains(name)}});
    }
    contents.archive.metadata.insert(other.metadata.begin(), other.metadata.end());
  };
}

}  // namespace plica::cli
