#include "edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "glob.h"
#include "io/load.h"
#include "io/stored.h"

namespace plica::cli {
namespace {

// "3 tensors, such as "a" and "b"".
std::string some_of(std::vector<std::string> names) {
  const Index count = std::ssize(names);
  names.resize(std::min<Index>(count, 2));
  return counted(count, "tensor", "tensors") +
         (count > 2   ? ", such as "
          : count > 0 ? ": "
                      : "") +
         joined(names, " and ", in_quotes_shortened);
}

std::set<std::string> matching(const Contents& contents, const char* flag, const Glob& glob) {
  const std::vector<std::string> names = contents.archive.names();
  std::set<std::string> found;
  for (const std::string& name : names) {
    if (name == glob.text() || glob.match(name)) found.insert(name);
  }
  if (!found.empty()) return found;
  fail("{} {}: no name matches, among {}; `plica info` lists them", flag, in_quotes(glob.text()),
       some_of(names));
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
      if (found.contains(name) != kKeeps) contents.archive.erase(name);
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
    Archive renamed = Stored::empty_archive(contents.archive.format());
    renamed.metadata = contents.archive.metadata;
    std::set<std::string> chosen;
    for (const std::string& old : contents.archive.names()) {
      const std::optional<std::vector<Text>> taken = glob.match(old);
      const std::string name = taken ? filled_in(form, *taken) : old == glob.text() ? form : old;
      if (renamed.contains(name)) {
        fail("--rename {}: two tensors would be called {}; drop one, or keep a * in the new name",
             in_quotes(glob.text()), in_quotes_shortened(name));
      }
      renamed.set(name, contents.archive.member(old));
      if (contents.chosen && contents.chosen->contains(old)) chosen.insert(name);
    }
    contents.archive = std::move(renamed);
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

void apply_step(const Step& step, Contents& contents) {
  const std::vector<std::string> names = contents.selected();
  if (names.empty() && contents.chosen)
    fail("all the selected tensors were left out before a step; --select again");
  contents.has_steps = true;
  for (const std::string& name : names) {
    const auto run = [&] {
      contents.archive.set(name, contents.archive.member(name).then(
                                     [step, device = contents.device](const Tensor& tensor) {
                                       return step(moved_to(device, tensor));
                                     }));
    };
    io::is_one_array(contents.archive) ? run()
                                       : in_context([&] { return in_quotes_shortened(name); }, run);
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

std::vector<std::string> Contents::selected() const {
  std::vector<std::string> names = archive.names();
  if (chosen)
    std::erase_if(names, [&](const std::string& name) { return !chosen->contains(name); });
  return names;
}

std::string Contents::only(Text need) const {
  const std::vector<std::string> names = selected();
  if (names.size() != 1)
    fail("{} one tensor, not {}; pick one with --select", need, some_of(names));
  return names[0];
}

std::span<const Ordered<Edit>> edit_kinds() { return kEditKinds; }

Edit parse(const Ordered<Edit>& kind, Text text) { return parse_or_explain(kind, text); }

Edit parse(const StepKind& kind, Text text) {
  return std::bind_front(apply_step, parse_or_explain(kind, trimmed(text)));
}

Contents edited(Archive archive, std::span<const Edit> edits, Device device) {
  Contents contents{std::move(archive), device, std::nullopt};
  if (io::is_one_array(contents.archive) && device != Device())
    apply_step(std::identity(), contents);
  contents.has_steps = false;
  for (const Edit& edit : edits) edit(contents);
  return contents;
}

}  // namespace plica::cli
