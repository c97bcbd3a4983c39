#include "backend/gpu/shared_library.h"

#include <dlfcn.h>

namespace plica::gpu {

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) failure_ = dlerror();
}

SharedLibrary::SharedLibrary() : name_("the program"), handle_(RTLD_DEFAULT) {}

void* SharedLibrary::address_of(const char* symbol) const {
  return failure_.empty() ? dlsym(handle_, symbol) : nullptr;
}

}  // namespace plica::gpu
