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

// Polls each project's clusters and operations, and the upgrade info of pools that lag. It contacts
// nothing until it is polled. Any failure here is INVALID_ARGUMENT.
absl::StatusOr<std::unique_ptr<CloudApi>> NewPoller(const PollerOptions& options,
                                                    const Clock& clock);

// Whether `name` is "projects/P/locations/L/clusters/C", which is also the cluster's uid.
bool IsClusterName(const std::string& name);

}  // namespace rollcall::gke
