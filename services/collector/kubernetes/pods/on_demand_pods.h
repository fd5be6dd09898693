#pragma once

#include <memory>
#include <vector>

#include "services/collector/kubernetes/client/cluster_watch.h"
#include "services/collector/kubernetes/pods/bound_pod_reader.h"
#include "services/collector/kubernetes/pods/daemon_pod_watches.h"

namespace rollcall {

// Reads the pods that verdicts ask for. It stands between a cluster's watches and their observer,
// because which pods matter depends on the Nodes, budgets and workloads. Thread-safe.
class OnDemandPods final : public Observer {
 public:
  OnDemandPods(const PodSource& source, kube::WatchTimings timings);

  // Whether Confirm() is what reads this scope.
  static bool Reads(const v1::Scope& scope);

  // Call it after the other scopes of a round have been confirmed, and from one thread at a time.
  absl::Status Confirm(const std::vector<v1::Scope>& scopes, kube::ClusterWatch& watch);

  void AddCoverage(v1::Coverage& coverage) const;
  void EndUnusedWatches() { daemon_pods_.EndUnused(); }
  void Stop();
  // Call before the ClusterWatch that Confirm() was given is destroyed.
  void Join() { daemon_pods_.Join(); }

  void Replace(const v1::Scope& scope, RecordList records, absl::Time now,
               std::optional<absl::Time> gap_since) override;
  void Put(const v1::Scope& scope, v1::Record record, absl::Time now) override;
  void Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) override;
  void Gap(absl::Time since, absl::Time now) override { observer_.Gap(since, now); }
  void CoverageChanged() override { observer_.CoverageChanged(); }

 private:
  Observer& observer_;
  PodFilterInputs inputs_;
  BoundPodReader bound_pods_;
  DaemonPodWatches daemon_pods_;
};

}  // namespace rollcall
