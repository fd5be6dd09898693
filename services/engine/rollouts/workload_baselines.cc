#include "services/engine/rollouts/workload_baselines.h"

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

// A baseline is stored with each verdict. Any further workloads count as available.
constexpr size_t kMaxUnavailable = 500;

}  // namespace

void WorkloadBaselines::Apply(const LogEntry& entry) {
  if (!absl::c_linear_search(workloads::kWorkloadKinds, KindOf(*entry.record))) return;
  const uint64_t uid = StableHash(entry.record->uid());
  absl::flat_hash_set<uint64_t>& unavailable = unavailable_[entry.source];
  if (entry.IsDeletion() ||
      providers_.ReplicasOf(Object(entry.record)).value_or(workloads::Replicas()).IsAvailable()) {
    unavailable.erase(uid);
  } else if (unavailable.insert(uid).second) {
    since_evaluation_.insert(uid);
  }
}

void WorkloadBaselines::MarkEvaluated() { since_evaluation_.clear(); }

void WorkloadBaselines::Update(const std::vector<std::string>& sources, const PoolState& before,
                               absl::Time now, PoolState& after) const {
  if (!after.rollout().has_progress()) {
    if (after.has_next_workloads() && after.next_workloads().ended() == 0)
      after.mutable_next_workloads()->set_ended(absl::ToUnixMillis(now));
    if (after.has_workloads() && after.workloads().ended() == 0)
      after.mutable_workloads()->set_ended(absl::ToUnixMillis(now));
    return;
  }

  const v1::Rollout& rollout = after.rollout().progress().rollout();
  const bool begins = !before.rollout().has_progress();
  if (begins) after.clear_next_workloads();
  for (const std::string& source : sources) {
    const auto found = unavailable_.find(source);
    // A pool that is seen for the first time may have arrived together with its workloads.
    if (!begins || rollout.start_unobserved() || !before.rollout().seen() ||
        found == unavailable_.end())
      continue;
    std::vector<uint64_t> uids;
    absl::c_copy_if(found->second, std::back_inserter(uids),
                    [this](uint64_t uid) { return !since_evaluation_.contains(uid); });
    absl::c_sort(uids);
    uids.resize(std::min(uids.size(), kMaxUnavailable));
    after.mutable_next_workloads()->set_began(absl::ToUnixMillis(now));
    after.mutable_next_workloads()->mutable_unavailable()->Add(uids.begin(), uids.end());
  }

  // Scaling and repairs often follow an upgrade, and must not excuse what that upgrade broke.
  const bool replaces_machines = rollout.kind() >= v1::Rollout::TEMPLATE_CHANGE;
  const v1::WorkloadBaseline& last = after.workloads();
  const bool keeps_last = !replaces_machines && last.replaces_machines() &&
                          now < absl::FromUnixMillis(last.ended()) + kBaselineLifetime;
  if (after.has_next_workloads() && !keeps_last) {
    *after.mutable_workloads() = after.next_workloads();
    after.clear_next_workloads();
  }
  if (after.has_workloads() && after.workloads().ended() == 0)
    after.mutable_workloads()->set_replaces_machines(replaces_machines ||
                                                     after.workloads().replaces_machines());
}

}  // namespace rollcall
