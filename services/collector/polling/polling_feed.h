#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/collector/feed.h"
#include "services/providers/gke/client/credentials.h"

namespace rollcall {

struct GkeOptions {
  std::vector<std::string> parents;  // Each "projects/P" or "projects/P/locations/L".
  std::string endpoint = "https://container.googleapis.com";
  gke::CredentialSearch credentials;
  // Infinite means that it polls only in Confirm().
  absl::Duration interval = absl::Seconds(30);
  absl::Duration first_retry = absl::Milliseconds(200);
};

// Polls GKE's clusters and operations, and upgrade info where a pool lags. What a poll fails to
// show, for an error or a missing zone, is kept and grows stale: it is never taken for deleted.
// Contacts nothing until started, and any failure here is INVALID_ARGUMENT.
absl::StatusOr<std::unique_ptr<Feed>> NewGkeFeed(const GkeOptions& options, const Clock& clock);

// Whether `name` is "projects/P/locations/L/clusters/C", which is also the cluster's uid.
bool IsGkeClusterName(const std::string& name);

}  // namespace rollcall
