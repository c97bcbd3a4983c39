#include <plica/version.h>

namespace plica {

std::string_view version() { return PLICA_VERSION; }

}  // namespace plica
