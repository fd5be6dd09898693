#pragma once

#include <string>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall {

// The Nodes of an object that a rule has evaluated, whatever its provider.
struct TargetNodes {
  View& cluster;  // Has the Nodes, and what runs on them.
  View::Objects nodes;
  bool complete = true;         // The object has no other Nodes.
  bool shows_workloads = true;  // See View::MayShowWorkloads().

  static TargetNodes Of(View& view, const Object& object, const Findings& findings);
};

// Why some objects cannot be read, in a few words, and what would help.
struct Unavailability {
  std::string cause;
  std::string hint;
};

// Returns nullopt if the objects can be read, or soon will be.
std::optional<Unavailability> WhyUnavailable(const Freshness& freshness,
                                             absl::string_view resource);

// For a caller who may not be shown the workloads in `cluster`.
Unavailability HiddenWorkloads(const View& cluster);

// Asks for one subset of BoundPods or DaemonPods.
Freshness DemandPods(View& cluster, Kind kind, absl::string_view ns, absl::string_view subset);

}  // namespace rollcall
