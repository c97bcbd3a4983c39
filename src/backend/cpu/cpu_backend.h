#pragma once

#include "runtime/backend.h"

namespace plica::cpu {

Backend& backend();

}  // namespace plica::cpu
