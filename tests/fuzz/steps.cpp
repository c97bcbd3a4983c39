// The input is a command line, with one word on each line.
#include "edits.h"
#include "fuzzer.h"

void plica::testing::fuzz(std::string_view input) {
  const std::vector<cli::Text> words = cli::split(input, '\n');
  std::vector<cli::Edit> edits;
  const auto parse_from = [&](const auto& kinds, std::size_t i) {
    for (const auto& kind : kinds) {
      if (words[i] == kind.flag) edits.push_back(cli::parse(kind, words[i + 1]));
    }
  };
  try {
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      parse_from(cli::edit_kinds(), i);
      parse_from(cli::step_kinds(), i);
      if (words[i] == "--memory") cli::bytes(words[i + 1]);
    }
  } catch (const cli::UsageError&) {
    return;
  }
  const Tensor x = arange(0, 24).astype(input.size() % 2 == 0 ? uint8 : float32).copy();
  const Shape shapes[] = {{24}, {4, 6}, {2, 3, 4}};
  Archive archive{{"h.0.attn.weight", x.reshape(shapes[input.size() % 3])}};
  archive.set("h.10.mlp.bias", archive["h.0.attn.weight"].flip({0}));
  const cli::Running running{.open = [archive](const std::string& /*path*/) { return archive; }};
  if (!accepts([&] { archive = cli::edited(archive, edits, running).archive; })) return;
  for (const std::string& name : archive.names()) {
    if (archive.member(name).describe().bytes <= kMostComputed)
      accepts([&] { archive[name].copy(); });
  }
}
