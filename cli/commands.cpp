#include "commands.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "base/text.h"
#include "devices.h"
#include "info.h"
#include "io/load.h"
#include "io/pipe.h"
#include "io/save.h"
#include "meter.h"
#include "report.h"

namespace plica::cli {
namespace {

// Whoever reads all of a member also checks it.
LoadOptions reading(const Arguments& arguments, Meter& meter, bool reads_all) {
  LoadOptions options = arguments.load;
  options.verify = reads_all;
  options.progress = meter.task("reading");
  return options;
}

// The input after the edits. If it is one array, that first gets `name`, unless that is empty.
Contents contents_of(const Arguments& arguments, Meter& meter, bool reads_all = false,
                     const std::string& name = "") {
  const Device device(arguments.device);
  Archive archive = load_archive(arguments.input, reading(arguments, meter, reads_all));
  if (!name.empty() && io::is_one_array(archive)) {
    archive.set(name, archive.member(""));
    archive.erase("");
  }
  return edited(std::move(archive), arguments.edits, device);
}

// What `convert` writes: for npy, just the one tensor.
Archive result_of(const Arguments& arguments, Meter& meter) {
  const bool to_archive = io::names_an_archive(arguments.second);
  const std::string stem = io::descriptor_named(arguments.input, STDIN_FILENO)
                               ? "arr_0"
                               : std::filesystem::path(arguments.input).stem().string();
  const Contents contents = contents_of(arguments, meter, true, to_archive ? stem : "");
  if (to_archive && contents.is_choosing && contents.has_steps) {
    throw UsageError("no step follows the last --select; put it before the steps that it is for");
  }
  if (to_archive) return contents.archive;
  const std::string name = contents.only("an npy file holds");
  Archive one;
  one.set(name, contents.archive.member(name));
  return one;
}

// Prints `text_of` each selected tensor, under its name if there are several.
template <class TextOf>
int print_each(const Arguments& arguments, const TextOf& text_of) {
  Meter meter;
  const Contents contents = contents_of(arguments, meter);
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
  const Contents contents = contents_of(arguments, meter, arguments.stats);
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
  const Archive archive = result_of(arguments, meter);
  const bool to_archive = io::names_an_archive(path);
  if (arguments.dry_run) {
    const std::vector<std::string> files = io::files_of_save(path, archive, arguments.save);
    meter.clear();
    std::cout << listing(archive) << "\nwould write " << joined(files, "\nwould write ", in_quotes)
              << '\n';
    return 0;
  }
  const Tensor tensor = to_archive ? Tensor() : archive[archive.names()[0]];
  SaveOptions options = arguments.save;
  options.progress = meter.task("writing");
  Meter::defer_signals();
  to_archive ? save(path, archive, options) : save(path, tensor, options);
  return 0;
}

int run_diff(const Arguments& arguments) {
  Meter meter;
  const Archive a = io::load_as_needed(arguments.input, reading(arguments, meter, true));
  const Archive b = io::load_as_needed(arguments.second, reading(arguments, meter, true));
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
    return print_each(arguments, [](const Tensor& tensor) { return to_string(tensor) + '\n'; });
  Meter meter;
  const Contents contents = contents_of(arguments, meter);
  write_png(*arguments.png, contents.archive[contents.only("a picture shows")], arguments.levels);
  return 0;
}

int run_explain(const Arguments& arguments) {
  if (arguments.svg) {
    Meter meter;
    const Contents contents = contents_of(arguments, meter);
    std::cout << to_svg(contents.archive[contents.only("a picture shows")]);
    return 0;
  }
  return print_each(arguments, [&](const Tensor& tensor) {
    return explain(tensor.to(Device(arguments.device)), arguments.save.order.value_or(Order::C),
                   arguments.source);
  });
}

int run_devices(const Arguments& arguments) {
  std::cout << list_devices(arguments.json);
  return 0;
}

}  // namespace plica::cli
