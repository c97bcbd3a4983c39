#include "schedule/tuning.h"

namespace plica::schedule {
namespace {

Tuning current;

}  // namespace

const Tuning& tuning() { return current; }
void set_tuning(const Tuning& tuning) { current = tuning; }

}  // namespace plica::schedule
