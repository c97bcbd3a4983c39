// The input makes the choices of a model: views, arithmetic and writes, judged by the oracle.
#include "fuzzer.h"
#include "support/model.h"
#include "support/tunings.h"

void plica::testing::fuzz(std::string_view input) {
  Random random({reinterpret_cast<const std::uint8_t*>(input.data()), input.size()});
  const ScopedTuning tuning(random.one_in(4) ? cpu::Tuning(cpu::tuning())
                                             : ScopedTuning::miniature());
  const ScopedScheduling scheduling(ScopedScheduling::any(random));
  Model model(random, {.most_elements = random.one_in(8) ? 5000 : 300});
  for (int step = 0; step < 60 && random.has_script(); ++step) model.step();
  model.check();
}
