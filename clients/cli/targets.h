#pragma once

#include "clients/cli/flags.h"
#include "rollcall/v1/fleet.pb.h"
#include "services/providers/common/providers.h"

namespace rollcall::cli {

// The targets and requirements of a command line, checked as the service would check them. Targets
// are written as for kubectl (KIND/NAME..., KIND NAME..., KIND[,KIND] with -l or --all), or as
// KIND/NAMESPACE/NAME. Those without a namespace get `default_namespace`, which may be empty for
// any, unless their kind has a namespace of its own.
absl::StatusOr<v1::GetVerdictRequest> ParseQuestion(const Flags& flags,
                                                    const std::string& default_namespace,
                                                    const Providers& providers);

// The namespace given with -n; empty if there is none, and with -A.
absl::StatusOr<std::string> NamespaceOf(const Flags& flags);

}  // namespace rollcall::cli
