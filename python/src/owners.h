#pragma once

#include <memory>

namespace plica::python {

// Holds `owner`, which may itself hold a tensor that holds an owner, and so on: a loop that passes
// memory between libraries builds such a chain. The links are destroyed without recursion.
std::shared_ptr<void> unchained(std::shared_ptr<void> owner);

}  // namespace plica::python
