#pragma once

#include "clients/cli/flags/data_flags.h"
#include "clients/cli/flags/groups.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// Parses the targets and requirements of a command line, and validates them as the service would.
// Targets are written as for kubectl (KIND/NAME..., KIND NAME..., KIND[,KIND] with -l or --all), or
// as KIND/NAMESPACE/NAME. A target without a namespace gets `default_namespace`, unless its kind
// has a fixed namespace. An empty namespace matches any.
absl::StatusOr<v1::GetVerdictRequest> ParseQuery(const TargetFlags& targets,
                                                 const RequirementFlags& requirements,
                                                 const DataFlags& data,
                                                 const std::string& default_namespace = "");

}  // namespace rollcall::cli
