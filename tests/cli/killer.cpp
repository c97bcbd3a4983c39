// A library to preload. It kills the process before its STEPS_LEFT-th change to a file's names.
// With NO_HARD_LINKS, `link` fails as it does on FAT.
#include <dlfcn.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace {

template <class... Arguments>
int step(const char* name, Arguments... arguments) {
  static long left = std::strtol(std::getenv("STEPS_LEFT"), nullptr, 10);
  if (left-- == 0) std::raise(SIGKILL);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {
int rename(const char* from, const char* to) { return step("rename", from, to); }
int unlink(const char* name) { return step("unlink", name); }
int link(const char* from, const char* to) {
  if (std::getenv("NO_HARD_LINKS") == nullptr) return step("link", from, to);
  errno = EPERM;
  return -1;
}
}
