#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "services/collector/files/player.h"
#include "services/collector/kubernetes/subscription.h"
#include "services/collector/sync_client.h"
#include "services/common/address.h"
#include "services/providers/common/cloud.h"

namespace rollcall {

struct CollectorConfig {
  struct Kubernetes {
    kube::Config config;
    WatchScope scope;
  };
  struct Polling {
    CloudApis apis;
    absl::Duration interval;
  };
  struct Files {
    std::vector<std::string> paths;
    PlaySchedule schedule;
  };

  std::string source;
  google::protobuf::Map<std::string, std::string> labels;
  bool replace_identity = false;  // This cluster replaces the one that had the source's name.
  std::variant<Kubernetes, Polling, Files> input;
  std::string pool_label;  // Optional. A further label by which Nodes form groups.

  // Opens a stream to the service.
  std::function<std::unique_ptr<SyncStream>()> dial;

  // Where to serve /healthz and /readyz. `on_probes_listening` is then called with their URL.
  std::optional<Address> probes;
  std::function<void(const std::string& url)> on_probes_listening;
};

// What `rollcall collect` runs. Blocks until SIGTERM or SIGINT, or until the service refuses the
// collector permanently. Call it before the process starts any other thread.
absl::Status RunCollector(CollectorConfig config, const Providers& providers, const Clock& clock);

}  // namespace rollcall
