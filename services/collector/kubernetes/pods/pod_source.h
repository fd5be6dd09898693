#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rollcall/clock.h"
#include "services/collector/feed.h"
#include "services/collector/kubernetes/client/api.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Where pods are read from on demand, and where their records go.
struct PodSource {
  kube::Credentials& credentials;
  const Providers& providers;
  Observer& observer;
  const Clock& clock;
  std::vector<std::string> namespaces;  // Those that may be read. One empty name means all.

  static kube::Collection PodsIn(const std::string& ns) {
    return {.version = "v1", .kind = "Pod", .plural = "pods", .ns = ns};
  }

  // Returns the record of `kind` that is made from a pod, if there is one.
  std::optional<v1::Record> Read(JsonParser& parser, const Json& pod, Kind kind) const {
    std::optional<Providers::ReadResult> reading = providers.Read(parser, pod, "v1", "Pod");
    if (!reading) return std::nullopt;
    for (v1::Record& record : reading->derived) {
      if (KindOf(record) == kind) return std::move(record);
    }
    return std::nullopt;
  }
};

}  // namespace rollcall
