#pragma once

#include "clients/cli/flags/groups.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// The targets and requirements of a command line, checked as the service would check them. Targets
// are written as for kubectl (KIND/NAME..., KIND NAME..., KIND[,KIND] with -l or --all), or as
// KIND/NAMESPACE/NAME. Those without a namespace get `default_namespace`, which may be empty for
// any, unless their kind has a namespace of its own.
absl::StatusOr<v1::GetVerdictRequest> ParseQuery(const TargetFlags& targets,
                                                 const RequirementFlags& requirements,
                                                 const std::string& source,
                                                 const std::string& default_namespace = "");

}  // namespace rollcall::cli
