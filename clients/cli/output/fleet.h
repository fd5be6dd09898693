#pragma once

#include <string>

#include "clients/cli/output/console.h"
#include "rollcall/v1/clusters.pb.h"

namespace rollcall::cli {

// The output of `rollcall fleet`: a row for each group, and then the clusters that need attention.
std::string FormatFleet(const v1::ListFleetClustersRequest& request,
                        const v1::ListFleetClustersResponse& response, const Style& style);

}  // namespace rollcall::cli
