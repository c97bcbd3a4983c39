#include "owners.h"

#include <utility>

namespace plica::python {
namespace {

struct Link {
  std::shared_ptr<void> owner;
  Link* next = nullptr;
};

void destroy(Link* link) {
  thread_local Link* waiting = nullptr;
  thread_local bool destroying = false;
  link->next = std::exchange(waiting, link);
  if (std::exchange(destroying, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
  destroying = false;
}

}  // namespace

std::shared_ptr<void> unchained(std::shared_ptr<void> owner) {
  return {new Link{std::move(owner)}, destroy};
}

}  // namespace plica::python
