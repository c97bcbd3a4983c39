// The plica command: its options, its help and its exit codes.
#include <fmt/format.h>
#include <plica/plica.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <string>
#include <vector>

#include "devices.h"
#include "info.h"
#include "steps.h"

namespace plica::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

constexpr const char* kInfoExamples = "  plica info frames.npy --stats --json\n";
constexpr const char* kConvertExamples =
    "  plica convert frames.npy planar.npy --flip 2 --permute 0,3,1,2 --cast float32\n"
    "  plica convert photo.npy framed.npy --pad 8:8,8:8,0:0@reflect --slice ::2,::2\n"
    "  plica convert photo.npy planar.npy --rearrange 'h w c -> c h w'\n"
    "  plica convert volume.npy fortran.npy --order F\n";
constexpr const char* kExplainExamples =
    "  plica explain frames.npy --permute 0,3,1,2\n"
    "  plica explain frames.npy --permute 0,3,1,2 --device opencl --source\n";
constexpr const char* kDevicesExamples = "  plica devices --json\n";

struct Arguments {
  std::string input;
  std::string output;
  LoadOptions load;
  std::vector<Step> steps;
  std::string order = "C";
  std::string device = "cpu";
  bool json = false;
  bool stats = false;
  bool source = false;
};

CLI::App* add_command(CLI::App& app, const char* name, const char* description,
                      const char* examples, Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, description);
  command->footer(std::string("Examples:\n") + examples);
  command->add_option("IN", arguments.input, "The .npy file to read")->required()->type_name("");
  const auto set_dtype = [&arguments](const std::string& text) {
    try {
      arguments.load.dtype = parse_dtype(text);
    } catch (const Error& error) {
      throw UsageError(fmt::format("--dtype: {}", error.what()));
    }
  };
  command
      ->add_option_function<std::string>(
          "--dtype", set_dtype, "The type that IN holds, if npy cannot name it: bfloat16, float8_*")
      ->type_name("DTYPE");
  return command;
}

void add_steps(CLI::App& command, Arguments& arguments) {
  command.add_option("--order", arguments.order, "The output's memory order: C (default) or F")
      ->transform(CLI::IsMember({"C", "F"}, CLI::ignore_case).description(""))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->type_name("ORDER");
  command
      .add_option("--device", arguments.device,
                  "Where the steps run: cpu (default), cuda, opencl, cuda:1")
      ->type_name("DEVICE");
  for (const StepKind& kind : step_kinds()) {
    const auto add = [&](const std::string& text) {
      arguments.steps.push_back(parse_step(kind, text));
    };
    command
        .add_option_function<std::string>(kind.flag, add,
                                          fmt::format("{}: {}", kind.description, kind.example))
        ->trigger_on_parse()
        ->type_name(kind.syntax)
        ->group("Steps, which run in the order written and may repeat");
  }
}

Tensor load_and_apply(const Arguments& arguments) {
  const Device device(arguments.device);
  Tensor tensor = load(arguments.input, arguments.load).to(device);
  for (const Step& step : arguments.steps) tensor = step(tensor);
  return tensor;
}

int report(std::string_view message, int status) {
  std::cerr << "plica: " << message << '\n';
  if (status == kBadUsage) std::cerr << "Run `plica --help` or `plica COMMAND --help` for usage.\n";
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Inspect and rearrange arrays at the speed of memcpy.", "plica");
  app.set_version_flag("--version", fmt::format("plica {}", version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.footer(
      fmt::format("Examples:\n{}{}{}{}\nThe exit code is 0 on success, 1 on failure and 2 for "
                  "bad usage.",
                  kInfoExamples, kConvertExamples, kExplainExamples, kDevicesExamples));

  Arguments arguments;
  CLI::App* info_command =
      add_command(app, "info", "Show a file's type, shape and order", kInfoExamples, arguments);
  info_command->add_flag("--json", arguments.json, "Print one JSON object");
  info_command->add_flag("--stats", arguments.stats, "Read all values, and sum them up");
  CLI::App* convert_command =
      add_command(app, "convert", "Apply steps to a file", kConvertExamples, arguments);
  convert_command->add_option("OUT", arguments.output, "The .npy file to write, which may be IN")
      ->required()
      ->type_name("");
  add_steps(*convert_command, arguments);
  CLI::App* explain_command =
      add_command(app, "explain", "Show how convert would run", kExplainExamples, arguments);
  explain_command->add_flag("--source", arguments.source, "Also print the device's kernels");
  add_steps(*explain_command, arguments);
  CLI::App* devices_command = app.add_subcommand("devices", "List the devices of this machine");
  devices_command->footer(std::string("Examples:\n") + kDevicesExamples);
  devices_command->add_flag("--json", arguments.json, "Print one JSON list");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty())
    throw UsageError("give a command: info, convert, explain or devices");

  const Order order = arguments.order == "F" ? Order::F : Order::C;
  if (info_command->parsed()) {
    std::cout << info(arguments.input, arguments.load, arguments.json, arguments.stats);
  } else if (convert_command->parsed()) {
    save(arguments.output, load_and_apply(arguments), order);
  } else if (devices_command->parsed()) {
    std::cout << list_devices(arguments.json);
  } else {
    std::cout << explain(load_and_apply(arguments), order, arguments.source);
  }
  return std::cout.flush() ? 0 : report("cannot write to standard output", kFailed);
}

}  // namespace
}  // namespace plica::cli

int main(int argc, char** argv) {
  // A limit on file sizes then fails the write, like a full disk, in place of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return plica::cli::run(argc, argv);
  } catch (const plica::cli::UsageError& error) {
    return plica::cli::report(error.what(), plica::cli::kBadUsage);
  } catch (const std::exception& error) {
    return plica::cli::report(error.what(), plica::cli::kFailed);
  }
}
