#include "edits.h"

#include <fmt/format.h>
#include <plica/detail/context.h>

#include <algorithm>
#include <utility>

#include "regrouping.h"
#include "report.h"

namespace plica::cli {
namespace {

// ", such as "a" and "b"", to follow their count.
std::string examples_of(std::vector<std::string> names) {
  const Index count = std::ssize(names);
  names.resize(std::min<Index>(count, 2));
  return (count > 2   ? ", such as "
          : count > 0 ? ": "
                      : "") +
         joined(names, " and ", in_quotes_shortened);
}

std::string some_of(const std::vector<std::string>& names) {
  return counted(std::ssize(names), "tensor", "tensors") + examples_of(names);
}

Edit select_edit(Text text) {
  return [glob = Glob(text)](Contents& contents) {
    std::set<std::string> found = contents.matching("--select", glob);
    if (contents.is_choosing && contents.chosen) found.merge(*contents.chosen);
    contents.chosen = std::move(found);
    contents.is_choosing = true;
  };
}

template <bool kKeeps>
Edit filter_edit(Text text) {
  return [glob = Glob(text)](Contents& contents) {
    const std::set<std::string> found = contents.matching(kKeeps ? "--keep" : "--drop", glob);
    for (const std::string& name : contents.archive.names()) {
      if (found.contains(name) == kKeeps) continue;
      contents.archive.erase(name);
      contents.strict.erase(name);
      contents.added.erase(name);
      if (contents.chosen) contents.chosen->erase(name);
    }
    contents.is_choosing = false;
  };
}

Edit metadata_edit(Text text) {
  const std::size_t equals = text.find('=');
  if (equals == Text::npos) throw UsageError("there is no =");
  return [key = std::string(text.substr(0, equals)),
          value = std::string(text.substr(equals + 1))](Contents& contents) {
    contents.archive.metadata[key] = value;
    contents.sets_metadata = true;
  };
}

Edit drop_metadata_edit(Text text) {
  return [glob = Glob(text)](Contents& contents) {
    const auto matches = [&](const auto& entry) { return glob.accepts(entry.first); };
    if (std::erase_if(contents.archive.metadata, matches) > 0) return;
    throw ValueError(fmt::format("--drop-metadata {}: no key matches; `plica info` lists them",
                                 in_quotes(glob.text())));
  };
}

void check_no_namesakes(const Contents& contents) {
  std::vector<std::string> names;
  for (const auto& [name, provenance] : contents.added) {
    if (provenance.is_namesake) names.push_back(name);
  }
  if (names.empty()) return;
  throw ValueError(
      fmt::format("--add: an earlier input has the name of {}; join them with --concat, keep the "
                  "first with --drop '*#*', or keep both with --rename '*#2=other.*'",
                  some_of(names)));
}

constexpr Ordered<Edit> kEditKinds[] = {
    {"--select", "GLOB", "'h.*.{attn,mlp}.*'",
     "Work on these tensors only; several in a row add up", select_edit},
    {"--keep", "GLOB", "'encoder.*'", "Leave out all other tensors", filter_edit<true>},
    {"--drop", "GLOB", "'*.bias'", "Leave out these tensors", filter_edit<false>},
    {"--rename", "GLOB=NAME", "'h.*=layers.*'",
     "Rename; each * stands for what it matched, and so do \\1 to \\9", rename_edit},
    {"--split", "GLOB=NAME[@AXIS[:SHARE,...]]", "'*.qkv.*=*.{q,k,v}.*@0'",
     "Cut into a tensor for each word in the braces", split_edit},
    {"--concat", "GLOB[=NAME][@AXIS]", "'*.{q,k,v}.*=*.qkv.*@0'",
     "Join the tensors that get, or have, the same name", concat_edit},
    {"--add", "OTHER", "rank1.pt", "Add the tensors of another file", add_edit},
    {"--metadata", "KEY=VALUE", "format=pt", "Set an entry of the metadata", metadata_edit},
    {"--drop-metadata", "GLOB", "'optimizer.*'", "Leave out these entries", drop_metadata_edit},
};

// None if plica cannot compute with it. A damaged member fails later, when it is read.
std::optional<DType> dtype_if_any(const Member& member) {
  try {
    return member.describe().dtype;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Takes the names that the step is not for out of `names`, and notes that.
void leave_other_types(const std::string& option, const Step& step, std::vector<std::string>& names,
                       Contents& contents) {
  std::vector<std::string> taken;
  std::vector<std::string> left;
  std::set<std::string_view> types;
  for (const std::string& each : names) {
    const std::optional<DType> dtype = dtype_if_any(contents.archive.member(each));
    const bool is_taken = dtype && step.prefers(*dtype);
    (is_taken ? taken : left).push_back(each);
    if (!is_taken) types.insert(dtype ? name(*dtype) : "types that plica lacks");
  }
  if (taken.empty() || left.empty()) return;
  names = std::move(taken);
  contents.notes.push_back(fmt::format(
      "{} is for floats, and left {} unchanged ({}){}; to cast others, --select them alone", option,
      counted(std::ssize(left), "tensor", "tensors"), joined(types, ", ", std::identity()),
      examples_of(left)));
}

void apply_to(const std::string& name, const Step& step, Contents& contents) {
  const auto apply = [apply = step.apply, device = contents.running.device](const Tensor& tensor) {
    return apply(moved_to(device, tensor));
  };
  const Member strict = contents.checked(name);
  const bool was_deferred = contents.strict.erase(name) > 0 && !step.hides_loss;
  const Member quick = was_deferred ? contents.archive.member(name) : strict;
  const std::optional<DType> dtype = step.may_lose ? quick.describe().dtype : std::nullopt;
  const bool needs_check = contents.running.checks && dtype && step.may_lose(*dtype);
  const bool defers = needs_check && step.shows_loss(*dtype);
  const std::string label = contents.archive.is_one_array() ? contents.running.label : name;
  const auto stepped = [&](const Member& member, bool checks) {
    if (!checks) return member.then(apply);
    const auto check = [check = step.check, label](const Tensor& tensor) {
      detail::in_context([&] { return in_quotes_shortened(label); }, [&] { check(tensor); });
    };
    return member.checked(check).then(apply);
  };
  if (defers || was_deferred) contents.strict.emplace(name, stepped(strict, needs_check));
  contents.archive.set(name, stepped(quick, needs_check && !defers));
}

void apply_step(const std::string& option, const Step& step, Contents& contents) {
  std::vector<std::string> names = contents.selected();
  if (names.empty() && contents.chosen)
    throw ValueError("all the selected tensors were left out before a step; --select again");
  if (step.prefers && names.size() > 1) leave_other_types(option, step, names, contents);
  contents.has_steps = true;
  for (const std::string& name : names) {
    const auto run = [&] { apply_to(name, step, contents); };
    contents.archive.is_one_array()
        ? run()
        : detail::in_context([&] { return in_quotes_shortened(name); }, run);
  }
  contents.is_choosing = false;
}

template <class Effect>
Effect parse_or_explain(const Ordered<Effect>& kind, Text text) {
  try {
    return kind.parse(text);
  } catch (const std::runtime_error& error) {
    // A message of several lines ends in a mark, which nothing may follow on its line.
    const Text separator = Text(error.what()).find('\n') == Text::npos ? "; " : "\n";
    throw UsageError(fmt::format("{0} {1:?}: {2}{3}write {0} {4}, such as {0} {5}", kind.flag, text,
                                 error.what(), separator, kind.syntax, kind.example));
  }
}

}  // namespace

const Member& Contents::checked(const std::string& name) const {
  return strict.contains(name) ? strict.at(name) : archive.member(name);
}

std::set<std::string> Contents::matching(const char* flag, const Glob& glob) const {
  const std::vector<std::string> names = archive.names();
  std::set<std::string> found;
  for (const std::string& name : names) {
    if (glob.accepts(name) || (added.contains(name) && glob.accepts(without_number(name))))
      found.insert(name);
  }
  if (!found.empty()) return found;
  throw ValueError(fmt::format("{} {}: no name matches, among {}; `plica info` lists them", flag,
                               in_quotes(glob.text()), some_of(names)));
}

Provenance Contents::provenance_of(const std::string& name) const {
  return added.contains(name) ? added.at(name) : Provenance();
}

std::string Contents::without_number(const std::string& name) const {
  return name.substr(0, name.size() - provenance_of(name).number().size());
}

std::vector<std::string> Contents::selected() const {
  std::vector<std::string> names = archive.names();
  if (chosen)
    std::erase_if(names, [&](const std::string& name) { return !chosen->contains(name); });
  return names;
}

std::string Contents::only(Text need) const {
  const std::vector<std::string> names = selected();
  if (names.size() != 1)
    throw ValueError(
        fmt::format("{} one tensor, not {}; pick one with --select", need, some_of(names)));
  return names[0];
}

std::span<const Ordered<Edit>> edit_kinds() { return kEditKinds; }

Edit parse(const Ordered<Edit>& kind, Text text) { return parse_or_explain(kind, text); }

Edit parse(const StepKind& kind, Text text) {
  return std::bind_front(apply_step, fmt::format("{} {}", kind.flag, trimmed(text)),
                         parse_or_explain(kind, trimmed(text)));
}

// A stand-in repeats one element, and only that need travel.
Tensor moved_to(Device device, const Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  if (tensor.size() < 2 || tensor.strides() != Strides(tensor.ndim(), 0)) return tensor.to(device);
  return tensor.shrink(Ranges(tensor.ndim(), {0, 1})).to(device).expand(tensor.shape());
}

Contents edited(Archive archive, std::span<const Edit> edits, Running running) {
  Contents contents{std::move(archive), {}, std::move(running), {}, std::nullopt};
  if (contents.archive.is_one_array() && contents.running.device != Device())
    apply_step("", {std::identity()}, contents);
  contents.has_steps = false;
  for (const Edit& edit : edits) edit(contents);
  check_no_namesakes(contents);
  return contents;
}

}  // namespace plica::cli
