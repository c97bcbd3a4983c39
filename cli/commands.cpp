#include "commands.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "base/text.h"
#include "devices.h"
#include "info.h"
#include "io/paths.h"
#include "io/pipe.h"
#include "meter.h"
#include "report.h"

namespace plica::cli {
namespace {

Archive open(const std::string& path, LoadOptions options, Progress progress) {
  options.progress = std::move(progress);
  return load_archive(path, options);
}

Contents contents_of(const Arguments& arguments, Progress progress) {
  const Device device(arguments.device);
  return edited(open(arguments.input, arguments.load, std::move(progress)), arguments.edits,
                device);
}

// A bar for reading, which falls silent once the real work has one.
Progress reading(Meter& meter, const bool& is_over) {
  return [&is_over, loud = meter.task("reading"), quiet = meter.task("", true)](
             Index done, Index total) { (is_over ? quiet : loud)(done, total); };
}

// Prints `text_of` each selected tensor, under its name if there are several.
template <class TextOf>
int print_each(const Arguments& arguments, const TextOf& text_of) {
  Meter meter;
  const Contents contents = contents_of(arguments, meter.task("reading"));
  const std::vector<std::string> names = contents.selected();
  for (const std::string& name : names) {
    const std::string text = text_of(contents.archive[name]);
    meter.clear();
    if (names.size() > 1) std::cout << (name == names[0] ? "" : "\n") << shown(name) << ":\n";
    std::cout << text;
  }
  return 0;
}

}  // namespace

int run_info(const Arguments& arguments) {
  Meter meter;
  bool is_open = false;
  const Contents contents = contents_of(arguments, reading(meter, is_open));
  is_open = true;
  const std::string text = info(arguments.input, contents.archive, contents.selected(),
                                {arguments.json, arguments.stats, meter.task("reading")});
  meter.clear();
  std::cout << text;
  return 0;
}

int run_convert(const Arguments& arguments) {
  const std::string& path = arguments.second;
  if (path == io::kStandardStream && !arguments.dry_run && isatty(STDOUT_FILENO) == 1) {
    throw UsageError(
        "standard output is a terminal; send it to a pipe or a file, or use `plica show`");
  }
  Meter meter;
  bool is_open = false;
  Contents contents = contents_of(arguments, reading(meter, is_open));
  is_open = true;
  Archive& archive = contents.archive;
  const bool to_archive = io::names_an_archive(path);
  if (!to_archive) {
    const std::string name = contents.only("an npy file holds");
    const Member member = archive.member(name);
    archive = {};
    archive.set(name, member);
  } else if (io::is_one_array(archive) && archive.contains("")) {
    const bool is_piped = arguments.input == io::kStandardStream;
    archive.set(is_piped ? "arr_0" : std::filesystem::path(arguments.input).stem().string(),
                archive.member(""));
    archive.erase("");
  }
  if (arguments.dry_run) {
    const std::vector<std::string> files = io::files_of_save(path, archive, arguments.save);
    meter.clear();
    std::cout << listing(archive) << "\nwould write " << joined(files, "\nwould write ", in_quotes)
              << '\n';
    return 0;
  }
  is_open = to_archive;
  const Tensor tensor = to_archive ? Tensor() : archive[archive.names()[0]];
  SaveOptions options = arguments.save;
  options.progress = meter.task("writing");
  Meter::defer_signals();
  to_archive ? save(path, archive, options) : save(path, tensor, options);
  return 0;
}

int run_diff(const Arguments& arguments) {
  Meter meter;
  bool is_open = false;
  const Archive a = open(arguments.input, arguments.load, reading(meter, is_open));
  const Archive b = open(arguments.second, arguments.load, reading(meter, is_open));
  is_open = true;
  const Comparison comparison =
      compare(a, b, arguments.edits, arguments.tolerance, meter.task("comparing"));
  meter.clear();
  std::cout << comparison.report;
  return comparison.is_same ? 0 : 1;
}

int run_show(const Arguments& arguments) {
  if (!arguments.png)
    return print_each(arguments, [](const Tensor& tensor) { return to_string(tensor) + '\n'; });
  Meter meter;
  const Contents contents = contents_of(arguments, meter.task("reading"));
  write_png(*arguments.png, contents.archive[contents.only("a picture shows")], arguments.levels);
  return 0;
}

int run_explain(const Arguments& arguments) {
  return print_each(arguments, [&](const Tensor& tensor) {
    return explain(tensor.to(Device(arguments.device)), arguments.save.order, arguments.source);
  });
}

int run_devices(const Arguments& arguments) {
  std::cout << list_devices(arguments.json);
  return 0;
}

}  // namespace plica::cli
