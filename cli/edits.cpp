#include "edits.h"

#include <fmt/format.h>
#include <plica/detail/context.h>

#include <algorithm>
#include <utility>

#include "glob.h"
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

std::set<std::string> matching(const Contents& contents, const char* flag, const Glob& glob) {
  const std::vector<std::string> names = contents.archive.names();
  std::set<std::string> found;
  for (const std::string& name : names) {
    if (name == glob.text() || glob.match(name)) found.insert(name);
  }
  if (!found.empty()) return found;
  throw ValueError(fmt::format("{} {}: no name matches, among {}; `plica info` lists them", flag,
                               in_quotes(glob.text()), some_of(names)));
}

Edit select_edit(Text text) {
  return [glob = Glob(text)](Contents& contents) {
    std::set<std::string> found = matching(contents, "--select", glob);
    if (contents.is_choosing && contents.chosen) found.merge(*contents.chosen);
    contents.chosen = std::move(found);
    contents.is_choosing = true;
  };
}

template <bool kKeeps>
Edit filter_edit(Text text) {
  return [glob = Glob(text)](Contents& contents) {
    const std::set<std::string> found = matching(contents, kKeeps ? "--keep" : "--drop", glob);
    for (const std::string& name : contents.archive.names()) {
      if (found.contains(name) == kKeeps) continue;
      contents.archive.erase(name);
      contents.strict.erase(name);
    }
    contents.is_choosing = false;
  };
}

std::string filled_in(Text form, const std::vector<Text>& taken) {
  std::string name;
  std::size_t star = 0;
  for (const char c : form) name += c == '*' ? taken[star++] : Text(&c, 1);
  return name;
}

// All names change at once, so two can swap.
Edit rename_edit(Text text) {
  const std::size_t equals = text.rfind('=');
  if (equals == Text::npos) throw UsageError("there is no =");
  const Glob glob(text.substr(0, equals));
  const std::string form(text.substr(equals + 1));
  if (std::cmp_greater(std::ranges::count(form, '*'), glob.stars()))
    throw UsageError("the new name has more * than the old");
  return [=](Contents& contents) {
    matching(contents, "--rename", glob);
    Archive renamed = contents.archive;
    renamed.clear();
    std::map<std::string, Member> strict;
    std::set<std::string> chosen;
    for (const std::string& old : contents.archive.names()) {
      const std::optional<std::vector<Text>> taken = glob.match(old);
      const std::string name = taken ? filled_in(form, *taken) : old == glob.text() ? form : old;
      if (renamed.contains(name)) {
        throw ValueError(fmt::format(
            "--rename {}: two tensors would be called {}; drop one, or keep a * in the new name",
            in_quotes(glob.text()), in_quotes_shortened(name)));
      }
      renamed.set(name, contents.archive.member(old));
      if (contents.strict.contains(old)) strict.emplace(name, contents.strict.at(old));
      if (contents.chosen && contents.chosen->contains(old)) chosen.insert(name);
    }
    contents.archive = std::move(renamed);
    contents.strict = std::move(strict);
    if (contents.chosen) contents.chosen = std::move(chosen);
    contents.is_choosing = false;
  };
}

constexpr Ordered<Edit> kEditKinds[] = {
    {"--select", "GLOB", "'h.*.{attn,mlp}.*'",
     "Work on these tensors only; several in a row add up", select_edit},
    {"--keep", "GLOB", "'encoder.*'", "Leave out all other tensors", filter_edit<true>},
    {"--drop", "GLOB", "'*.bias'", "Leave out these tensors", filter_edit<false>},
    {"--rename", "GLOB=NAME", "'h.*=layers.*'", "Rename; each * stands for what it matched",
     rename_edit},
};

// A stand-in repeats one element, and only that need travel.
Tensor moved_to(Device device, const Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  if (tensor.size() < 2 || tensor.strides() != Strides(tensor.ndim(), 0)) return tensor.to(device);
  return tensor.shrink(Ranges(tensor.ndim(), {0, 1})).to(device).expand(tensor.shape());
}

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

Contents edited(Archive archive, std::span<const Edit> edits, Running running) {
  Contents contents{std::move(archive), {}, std::move(running), {}, std::nullopt};
  if (contents.archive.is_one_array() && contents.running.device != Device())
    apply_step("", {std::identity()}, contents);
  contents.has_steps = false;
  for (const Edit& edit : edits) edit(contents);
  return contents;
}

}  // namespace plica::cli
