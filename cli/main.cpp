// The plica command: its options, its help and its exit codes.
#include <fmt/format.h>
#include <plica/plica.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <iostream>
#include <string>
#include <vector>

#include "commands.h"
#include "meter.h"

namespace plica::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

// The options of one command.
class Options {
 public:
  Options(CLI::App& app, Arguments& target) : arguments(target), app_(app) {}

  void path(const char* name, std::string& path, const char* description) const {
    app_.add_option(name, path, description)->required()->type_name("");
  }
  void flag(const char* name, bool& value, const char* description) const {
    app_.add_flag(name, value, description);
  }
  // The last one given counts.
  void value(const char* name, const char* syntax, const char* description,
             const std::function<void(Text)>& set) const {
    const auto parse = [=](const std::string& text) {
      try {
        set(text);
      } catch (const std::runtime_error& error) {
        throw UsageError(fmt::format("{}: {}", name, error.what()));
      }
    };
    app_.add_option_function<std::string>(name, parse, description)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->type_name(syntax);
  }

  template <class Effect>
  void ordered(std::span<const Ordered<Effect>> kinds, const char* group) const {
    for (const Ordered<Effect>& kind : kinds) {
      const auto add = [&kind, &edits = arguments.edits](const std::string& text) {
        edits.push_back(parse(kind, text));
      };
      app_.add_option_function<std::string>(kind.flag, add,
                                            fmt::format("{}: {}", kind.description, kind.example))
          ->trigger_on_parse()
          ->type_name(kind.syntax)
          ->group(group);
    }
  }

  void input(const char* name = "IN") const {
    OpenOptions& load = arguments.load;
    path(name, arguments.input,
         "npy, npz, safetensors, PyTorch, Zarr, HDF5, NetCDF4 or TIFF, an index of shards, a "
         "folder of a model or of slices, or - for a pipe");
    value("--dtype", "DTYPE",
          "The type of raw data, or one that npy cannot name: bfloat16, float8_*",
          [&load](Text text) { load.dtype = element_type(text); });
    value("--shape", "SHAPE", "Read raw data of this shape; one size may be -1",
          [&load](Text text) { load.shape = integers(text); });
    value("--offset", "BYTES", "Where the raw data begins",
          [&load](Text text) { load.offset = bytes(text); });
  }

  void selection() const { ordered(edit_kinds().first(1), "Options"); }

  void steps() const {
    constexpr const char* kGroup = "Steps, which run in the order written and may repeat";
    value("--device", "DEVICE", "Where the steps run: cpu (default), cuda, opencl, cuda:1",
          [&device = arguments.device](Text text) { device = text; });
    ordered(edit_kinds(), kGroup);
    ordered(step_kinds(), kGroup);
  }

  void order() const {
    value("--order", "ORDER", "The output's memory order: C (default) or F",
          [&order = arguments.save.order](Text text) {
            if (text.size() != 1 || Text("CcFf").find(text) == Text::npos)
              throw UsageError(fmt::format("{:?} is not C or F", text));
            order = text == "F" || text == "f" ? Order::F : Order::C;
          });
  }

  Arguments& arguments;

 private:
  CLI::App& app_;
};

double tolerance(Text text) {
  const auto value = number(text).as<double>();
  if (!std::isfinite(value) || value < 0)
    throw UsageError(fmt::format("{:?} is negative or not finite", text));
  return value;
}

Levels levels(Text text) {
  const std::vector<Text> ends = split(text, ':');
  if (ends.size() != 2)
    throw UsageError(fmt::format("{:?} is not BLACK:WHITE, such as -1:1", text));
  return {number(ends[0]).as<double>(), number(ends[1]).as<double>()};
}

struct Command {
  const char* name;
  const char* description;
  const char* examples;
  void (*declare)(const Options& options, Arguments& arguments);
  int (*run)(const Arguments& arguments);
  int failed = kFailed;
};

constexpr Command kCommands[] = {
    {"info", "List a file's tensors with their types, shapes and sizes",
     "  plica info model.safetensors\n"
     "  plica info frames.npy --stats --json\n",
     [](const Options& options, Arguments& arguments) {
       options.input();
       options.selection();
       options.flag("--json", arguments.json, "Print one JSON object");
       options.flag("--stats", arguments.stats, "Read all values, and sum them up");
     },
     run_info},
    {"convert", "Apply steps to a file, and write it in any format",
     "  plica convert frames.npy planar.npy --flip 2 --permute 0,3,1,2 --cast float32\n"
     "  plica convert photo.npy planar.npy --rearrange 'h w c -> c h w'\n"
     "  plica convert in.npz out.safetensors --select '*.weight' --cast bfloat16 --shard-size 5GB\n"
     "  plica convert scan.h5 scan.zarr --select volume --permute 2,0,1 --chunks 64,64,64\n"
     "  plica convert scan.raw scan.npy --dtype uint16 --shape -1,512,512 --order F\n",
     [](const Options& options, Arguments& arguments) {
       SaveOptions& save = arguments.save;
       options.input();
       options.path(
           "OUT", arguments.second,
           "A .npz, .safetensors, .zarr, .h5 or .tif; else npy, or - for a pipe. It may be IN");
       options.order();
       options.value("--memory", "BYTES", "The memory to work in; 256MiB by default",
                     [&save](Text text) { save.memory = bytes(text); });
       options.value("--shard-size", "BYTES",
                     "Split safetensors into files of this size, and an index",
                     [&save](Text text) { save.shard_size = bytes(text); });
       options.value("--chunks", "SHAPE", "The chunks of Zarr or HDF5; -1 is a whole axis",
                     [&save](Text text) { save.chunks = integers(text); });
       options.value("--shards", "SHAPE", "Put Zarr's chunks together in files of this shape",
                     [&save](Text text) { save.shards = integers(text); });
       options.value("--zarr-format", "VERSION", "2, or 3 by default", [&save](Text text) {
         if (text != "2" && text != "3") throw UsageError(fmt::format("{:?} is not 2 or 3", text));
         save.zarr_format = text == "2" ? 2 : 3;
       });
       options.value("--compress", "[CODEC[:LEVEL]]",
                     "Compress in the format's usual way, or by zstd, gzip, zlib, blosc or none",
                     [&save](Text text) { save.compress = std::string(text); });
       options.flag("--dry-run", arguments.dry_run, "Only list what would be written and removed");
       options.steps();
     },
     run_convert},
    {"diff", "Compare two files; exit with 0 if the same, 1 if not, and 2 on failure",
     "  plica diff model.safetensors model.npz --rtol 0.01\n",
     [](const Options& options, Arguments& arguments) {
       Tolerance& allowed = arguments.tolerance;
       options.input("A");
       options.path("B", arguments.second, "The file to compare it with");
       options.selection();
       options.value("--atol", "NUMBER", "Allow this difference; 0 by default",
                     [&allowed](Text text) { allowed.absolute = tolerance(text); });
       options.value("--rtol", "NUMBER", "And this much of B's magnitude besides; 0 by default",
                     [&allowed](Text text) { allowed.relative = tolerance(text); });
     },
     run_diff, kBadUsage},
    {"show", "Print values, or draw them as a picture",
     "  plica show model.safetensors --select wte.weight --slice :4,:8\n"
     "  plica show volume.npy --slice 80 --png slice.png\n",
     [](const Options& options, Arguments& arguments) {
       options.input();
       options.value("--png", "FILE",
                     "Write (h, w), or (h, w, c) with up to 4 channels, as a picture",
                     [&arguments](Text text) { arguments.png = text; });
       options.value("--range", "BLACK:WHITE",
                     "The picture's ends; 0:255 for uint8, else the least and greatest value",
                     [&arguments](Text text) { arguments.levels = levels(text); });
       options.steps();
     },
     run_show},
    {"explain", "Show how the steps would run",
     "  plica explain frames.npy --permute 0,3,1,2\n"
     "  plica explain frames.npy --permute 0,3,1,2 --device opencl --source\n",
     [](const Options& options, Arguments& arguments) {
       options.input();
       options.order();
       options.flag("--source", arguments.source, "Also print the device's kernels");
       options.flag("--svg", arguments.svg,
                    "Print a picture of where each cell lands, if there are few");
       options.steps();
     },
     run_explain},
    {"devices", "List the devices of this machine", "  plica devices --json\n",
     [](const Options& options, Arguments& arguments) {
       options.flag("--json", arguments.json, "Print one JSON list");
     },
     run_devices},
};

int report(std::string_view message, int status) {
  std::cerr << "plica: " << message << '\n';
  return status;
}

int perform(const Command& command, const Arguments& arguments) {
  try {
    const int status = command.run(arguments);
    return std::cout.flush() ? status : report("cannot write to standard output", command.failed);
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    return report(error.what(), command.failed);
  } catch (const Interrupted& interrupted) {
    // The shell must see that the signal ended it.
    report("interrupted; no file has changed", 0);
    std::raise(interrupted.signal);
    return command.failed;
  }
}

// The arguments in CLI11's order, which is backwards. --compress takes the next word only if that
// looks like neither a path nor an option.
std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words;
  for (int i = argc; i-- > 1;) {
    const bool has_codec = !words.empty() && words.back().find_first_of("./-") == Text::npos;
    if (Text(argv[i]) == "--compress" && !has_codec) words.emplace_back(Compression::kUsual);
    words.emplace_back(argv[i]);
  }
  return words;
}

int run(int argc, char** argv) {
  CLI::App app("Inspect and convert arrays and model checkpoints, of any size.", "plica");
  app.set_version_flag("--version", fmt::format("plica {}", version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  Arguments arguments;
  std::string examples = "Examples:\n";
  for (const Command& command : kCommands) {
    CLI::App* const own = app.add_subcommand(command.name, command.description);
    own->footer(std::string("Examples:\n") + command.examples);
    command.declare(Options(*own, arguments), arguments);
    examples += command.examples;
  }
  app.footer(examples + "\nThe exit code is 0 on success, 1 on failure and 2 for bad usage.");
  try {
    app.parse(words_of(argc, argv));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const Command& command : kCommands) {
    if (app.got_subcommand(command.name)) return perform(command, arguments);
  }
  throw UsageError("give a command: info, convert, diff, show, explain or devices");
}

}  // namespace
}  // namespace plica::cli

int main(int argc, char** argv) {
  using namespace plica::cli;
  // A limit on file sizes then fails the write, like a full disk, in place of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  // Each shard stays open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  try {
    return run(argc, argv);
  } catch (const UsageError& error) {
    return report(
        error.what() + std::string("\nRun `plica --help` or `plica COMMAND --help` for usage."),
        kBadUsage);
  } catch (const std::exception& error) {
    return report(error.what(), kFailed);
  }
}
