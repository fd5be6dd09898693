#pragma once

#include <memory>

#include "services/collector/feed.h"
#include "services/collector/kubernetes/subscription.h"

namespace rollcall {

// Watches a Kubernetes cluster.
// INVALID_ARGUMENT if the context's exec plugin is not installed.
absl::StatusOr<std::unique_ptr<Feed>> NewKubeFeed(kube::Config config,
                                                  const WatchScope& watch_scope,
                                                  const Providers& providers, const Clock& clock,
                                                  kube::WatchTimings timings = {});

// Adds to `hello` the addresses by which a service can tell which cloud cluster this is.
void DescribeAddresses(const kube::Config& config, v1::Hello& hello);

}  // namespace rollcall
