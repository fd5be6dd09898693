#include "services/collector/kubernetes/pods/on_demand_pods.h"

#include <absl/algorithm/container.h>
#include <absl/time/clock.h>

#include "services/common/status_macros.h"

namespace rollcall {

namespace {

// Which pods matter depends on the budgets. These kinds only explain a drain, so a slow list of one
// must not hold up the round.
void AwaitFirstLists(const kube::ClusterWatch& watch) {
  const auto is_listing = [](const v1::ScopeCoverage& entry) {
    return entry.status() == v1::ScopeCoverage::LISTING &&
           workloads::OnlyExplainsDrains(entry.scope());
  };
  const absl::Time deadline = absl::Now() + absl::Seconds(2);
  while (absl::c_any_of(watch.Coverage().scopes(), is_listing) && absl::Now() < deadline)
    absl::SleepFor(absl::Milliseconds(10));
}

}  // namespace

OnDemandPods::OnDemandPods(const PodSource& source, kube::WatchTimings timings)
    : observer_(source.observer),
      inputs_(source.providers),
      bound_pods_(source, inputs_),
      daemon_pods_(source, timings) {}

bool OnDemandPods::Reads(const v1::Scope& scope) {
  const Kind kind{scope.group(), scope.kind()};
  return kind == workloads::kBoundPod || kind == workloads::kDaemonPod;
}

absl::Status OnDemandPods::Confirm(const std::vector<v1::Scope>& scopes,
                                   kube::ClusterWatch& watch) {
  std::vector<std::string> subsets;
  for (const v1::Scope& scope : scopes) {
    if (Overlaps(scope, workloads::kBoundPod, "")) subsets.push_back(scope.subset());
    if (Overlaps(scope, workloads::kDaemonPod, ""))
      RETURN_IF_ERROR(daemon_pods_.CatchUp(scope, watch.identity()));
  }
  if (subsets.empty()) return absl::OkStatus();
  AwaitFirstLists(watch);
  bound_pods_.Read(subsets);
  return absl::OkStatus();
}

void OnDemandPods::AddCoverage(v1::Coverage& coverage) const {
  bound_pods_.AddCoverage(coverage);
  daemon_pods_.AddCoverage(coverage);
}

void OnDemandPods::Stop() {
  bound_pods_.Stop();
  daemon_pods_.Stop();
}

void OnDemandPods::Replace(const v1::Scope& scope, RecordList records, absl::Time now,
                           std::optional<absl::Time> gap_since) {
  if (inputs_.Replace(scope, records)) bound_pods_.InputsChanged();
  observer_.Replace(scope, std::move(records), now, gap_since);
}

void OnDemandPods::Put(const v1::Scope& scope, v1::Record record, absl::Time now) {
  if (inputs_.Put(record)) bound_pods_.InputsChanged();
  observer_.Put(scope, std::move(record), now);
}

void OnDemandPods::Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) {
  if (inputs_.Remove(uid)) bound_pods_.InputsChanged();
  observer_.Remove(scope, uid, now);
}

}  // namespace rollcall
