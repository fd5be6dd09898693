#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/collector/feed.h"
#include "services/kube/reflector.h"
#include "services/providers/providers.h"

namespace rollcall {

// Watches a Kubernetes cluster, in the given namespaces or (if there are none) in all.
// INVALID_ARGUMENT if the context's exec plugin is not installed.
absl::StatusOr<std::unique_ptr<Feed>> NewKubeFeed(kube::Config config,
                                                  std::vector<std::string> namespaces,
                                                  const Providers& providers, const Clock& clock,
                                                  kube::WatchTimings timings = {});

}  // namespace rollcall
