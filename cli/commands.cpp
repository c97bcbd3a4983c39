#include "commands.h"

#include <plica/detail/files.h>

#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "devices.h"
#include "info.h"
#include "meter.h"
#include "report.h"

namespace plica::cli {
namespace {

// Whoever reads all of a member also checks it.
OpenOptions reading(const Arguments& arguments, Meter& meter, bool reads_all) {
  OpenOptions options = arguments.load;
  options.verify = reads_all;
  options.progress = meter.task("reading");
  return options;
}

void tell(Meter& meter, const std::string& note) {
  meter.clear();
  std::cerr << "plica: " << note << '\n';
}

// How much of the input's values a command reads.
enum class Reads : std::uint8_t { kNone, kSome, kAll };

// If the file is one array, that gets the file's name.
Archive with_names(Archive archive, const std::string& path) {
  if (!archive.is_one_array()) return archive;
  const std::string stem = detail::descriptor_named(path, STDIN_FILENO)
                               ? "arr_0"
                               : std::filesystem::path(path).stem().string();
  const Member member = archive.member("");
  archive.clear();
  archive.set(stem, member);
  return archive;
}

// The input after the edits.
Contents contents_of(const Arguments& arguments, Meter& meter, Reads reads,
                     bool needs_names = false) {
  const OpenOptions options = reading(arguments, meter, reads == Reads::kAll);
  const auto open_other = [options](const std::string& path) {
    return with_names(detail::open_as_needed(path, options), path);
  };
  const Running running{Device(arguments.device), reads != Reads::kNone, arguments.input,
                        open_other};
  Archive archive = open_archive(arguments.input, options);
  if (needs_names) archive = with_names(std::move(archive), arguments.input);
  Contents contents = edited(std::move(archive), arguments.edits, running);
  for (const std::string& note : contents.notes) tell(meter, note);
  return contents;
}

// Whether `convert` writes just one tensor. Zarr gets a group if the input is an archive.
bool writes_one(const std::string& path, const Archive& input) {
  return !detail::names_an_archive(path) && (!detail::names_zarr(path) || input.is_one_array());
}

// What `convert` writes.
Contents result_of(const Arguments& arguments, Meter& meter) {
  const std::string& path = arguments.second;
  Contents contents = contents_of(arguments, meter, Reads::kAll, detail::names_an_archive(path));
  if (!writes_one(path, contents.archive)) {
    if (contents.is_choosing && contents.has_steps)
      throw UsageError("no step follows the last --select; put it before the steps that it is for");
    return contents;
  }
  if (contents.sets_metadata)
    throw UsageError("--metadata: a lone array has none; end OUT in .safetensors or .npz");
  const std::string name = contents.only("that file holds");
  const Member member = contents.archive.member(name);
  contents.archive.clear();
  contents.archive.set(name, member);
  return contents;
}

void print_plan(const Archive& archive, const SavedFiles& files) {
  std::cout << listing(archive) << '\n';
  for (const std::string& path : files.written)
    std::cout << "would write " << in_quotes(path) << '\n';
  for (const std::string& path : files.removed)
    std::cout << "would remove " << in_quotes(path) << '\n';
  for (const std::string& path : files.kept)
    std::cout << "would keep " << in_quotes(path) << ", which it reads\n";
}

// Prints `text_of` each selected tensor, under its name if there are several.
template <class TextOf>
int print_each(const Arguments& arguments, Reads reads, const TextOf& text_of) {
  Meter meter;
  const Contents contents = contents_of(arguments, meter, reads);
  const std::vector<std::string> names = contents.selected();
  for (const std::string& name : names) {
    const std::string text = text_of(contents.checked(name).load());
    meter.clear();
    if (names.size() > 1) std::cout << (name == names[0] ? "" : "\n") << shown(name) << ":\n";
    std::cout << text;
  }
  return 0;
}

}  // namespace

int run_info(const Arguments& arguments) {
  Meter meter;
  const Contents contents =
      contents_of(arguments, meter, arguments.stats ? Reads::kAll : Reads::kNone);
  const auto [text, damage] = info(arguments.input, contents.archive, contents.selected(),
                                   {arguments.json, arguments.stats, meter.task("reading")});
  meter.clear();
  std::cout << text;
  if (!damage.empty()) throw ValueError(damage);
  return 0;
}

int run_convert(const Arguments& arguments) {
  const std::string& path = arguments.second;
  if (path == detail::kStandardStream && !arguments.dry_run && isatty(STDOUT_FILENO) == 1) {
    throw UsageError(
        "standard output is a terminal; send it to a pipe or a file, or use `plica show`");
  }
  Meter meter;
  const Contents contents = result_of(arguments, meter);
  const Archive& archive = contents.archive;
  const bool to_archive = !writes_one(path, archive);
  if (arguments.dry_run) {
    const SavedFiles files = preview_save(path, archive, arguments.save);
    meter.clear();
    print_plan(archive, files);
    return 0;
  }
  SaveOptions options = arguments.save;
  options.progress = meter.task("writing");
  if (!contents.strict.empty()) {
    // It may have been in the input, so only the checks can tell whether a step lost a value.
    options.on_not_finite = [&](const std::string& name) {
      const auto found = contents.strict.find(to_archive ? name : archive.names()[0]);
      if (found != contents.strict.end()) found->second.load();
    };
  }
  Meter::defer_signals();
  const SavedFiles files =
      to_archive ? save(path, archive, options) : detail::save_lone(path, archive, options);
  if (!files.left_out.empty()) tell(meter, detail::left_out_note(files));
  if (!files.removed.empty())
    tell(meter, "removed the earlier checkpoint's " + joined(files.removed, ", ", in_quotes));
  if (!files.kept.empty()) {
    tell(meter,
         "the input remains beside the new checkpoint; remove it before a loader finds it: " +
             joined(files.kept, ", ", in_quotes));
  }
  return 0;
}

int run_diff(const Arguments& arguments) {
  Meter meter;
  const Archive a = detail::open_as_needed(arguments.input, reading(arguments, meter, true));
  const Archive b = detail::open_as_needed(arguments.second, reading(arguments, meter, true));
  const Comparison comparison =
      compare(a, b, arguments.edits, arguments.tolerance, meter.task("comparing"));
  meter.clear();
  std::cout << comparison.report;
  return comparison.is_same ? 0 : 1;
}

int run_show(const Arguments& arguments) {
  if (arguments.levels && !arguments.png)
    throw UsageError("--range is for a picture; add --png FILE");
  if (!arguments.png)
    return print_each(arguments, Reads::kSome,
                      [](const Tensor& tensor) { return to_string(tensor) + '\n'; });
  Meter meter;
  const Contents contents = contents_of(arguments, meter, Reads::kSome);
  write_png(*arguments.png, contents.checked(contents.only("a picture shows")).load(),
            arguments.levels);
  return 0;
}

int run_explain(const Arguments& arguments) {
  if (arguments.svg) {
    Meter meter;
    const Contents contents = contents_of(arguments, meter, Reads::kNone);
    std::cout << to_svg(contents.archive[contents.only("a picture shows")]);
    return 0;
  }
  return print_each(arguments, Reads::kNone, [&](const Tensor& tensor) {
    return explain(tensor.to(Device(arguments.device)), arguments.save.order.value_or(Order::C),
                   arguments.source);
  });
}

int run_devices(const Arguments& arguments) {
  std::cout << list_devices(arguments.json);
  return 0;
}

}  // namespace plica::cli
