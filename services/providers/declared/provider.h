#pragma once

#include <memory>

#include "services/providers/common/provider.h"

namespace rollcall::declared {

// The pool kinds that are defined in YAML: those of builtin.yaml, and those of users' files.
std::unique_ptr<Provider> NewProvider();

}  // namespace rollcall::declared
