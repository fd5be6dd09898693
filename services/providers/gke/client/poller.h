#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/providers/common/cloud.h"
#include "services/providers/gke/client/credentials.h"

namespace rollcall::gke {

struct PollerOptions {
  std::vector<std::string> parents;  // Each "projects/P" or "projects/P/locations/L".
  std::string endpoint = "https://container.googleapis.com";
  CredentialSearch credentials;
  absl::Duration first_retry = absl::Milliseconds(200);
};

// Returns a client that polls each project's clusters and operations, the upgrade info of
// lagging pools, and the support dates of each minor version. It makes no network request until the
// first poll. Any failure here is INVALID_ARGUMENT.
absl::StatusOr<std::unique_ptr<CloudApi>> NewPoller(const PollerOptions& options,
                                                    const Clock& clock);

// Whether `name` is "projects/P/locations/L/clusters/C", which is also the cluster's UID.
bool IsClusterName(const std::string& name);

}  // namespace rollcall::gke
