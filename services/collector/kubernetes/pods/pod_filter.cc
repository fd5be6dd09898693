#include "services/collector/kubernetes/pods/pod_filter.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>

#include "services/providers/common/drain.h"
#include "services/providers/common/node.h"

namespace rollcall {
namespace {

constexpr int kMaxPodsKeptInFull = 2000;

bool AffectsDrains(Kind kind) { return kind == nodes::kNode || kind == workloads::kBudget; }

bool IsInput(Kind kind) {
  return AffectsDrains(kind) || kind == workloads::kDeployment || kind == workloads::kStatefulSet;
}

std::string WorkloadKey(absl::string_view kind, const std::string& ns, const std::string& name) {
  return absl::StrCat(kind, "/", ns, "/", name);
}

}  // namespace

PodFilter::PodFilter(const std::vector<std::shared_ptr<const v1::Record>>& records)
    : index_([this](const std::string& ns) {
        workloads::BudgetIndex::Budgets found;
        for (const Object& budget : budgets_[ns]) found.push_back(&budget);
        return found;
      }) {
  for (const auto& record : records) {
    if (KindOf(*record) == nodes::kNode) {
      draining_nodes_.insert(record->name());
    } else if (KindOf(*record) == workloads::kBudget) {
      budgets_[record->namespace_()].emplace_back(record);
    } else {
      single_replicas_.insert(WorkloadKey(record->kind(), record->namespace_(), record->name()));
    }
  }
}

bool PodFilter::MayBlockDrain(const Object& pod) {
  return pod->deleting_since() != 0 || pod.As<workloads::Pod>().has_protected_until() ||
         workloads::PredictEviction(pod, index_.Covering(pod.record())) !=
             workloads::Eviction::kAllowed;
}

bool PodFilter::MayBeHurtByDrain(const Object& pod) const {
  const workloads::WorkloadRef workload = workloads::WorkloadOf(pod.record());
  return !pod->has_owner() || single_replicas_.contains(WorkloadKey(
                                  workload.kind.name, pod->namespace_(), workload.name));
}

bool PodFilter::IsRedundant(const Object& pod) {
  const auto& state = pod.As<workloads::Pod>();
  // This has everything that decides whether a drain evicts the pod, and what stops it.
  const size_t cause = absl::HashOf(
      state.node(), workloads::PredictEviction(pod, index_.Covering(pod.record())),
      pod->owner().kind(), MayBeHurtByDrain(pod), state.mirror(), state.tolerates_disruption(),
      LabelOf(pod.record(), "cluster.x-k8s.io/drain"), state.has_protected_until(),
      state.protected_until(), pod->deleting_since(), state.finalizers().empty());
  const bool is_repeated = !causes_.insert(cause).second;
  return ++pods_that_matter_ > kMaxPodsKeptInFull && is_repeated;
}

std::shared_ptr<const v1::Record> PodFilterInputs::Reduce(const v1::Record& record) const {
  auto reduced = std::make_shared<v1::Record>(record);
  if (KindOf(record) == workloads::kBudget) return reduced;
  const Object object(reduced);
  const bool is_needed =
      KindOf(record) == nodes::kNode
          ? workloads::IsDueForDrain(object)
          : providers_.ReplicasOf(object).value_or(workloads::Replicas()).desired == 1;
  if (!is_needed) return nullptr;
  auto name_only = std::make_shared<v1::Record>();
  name_only->set_group(record.group());
  name_only->set_kind(record.kind());
  name_only->set_namespace_(record.namespace_());
  name_only->set_name(record.name());
  return name_only;
}

bool PodFilterInputs::Replace(const v1::Scope& scope, const RecordList& records) {
  const Kind kind{scope.group(), scope.kind()};
  if (!IsInput(kind)) return false;
  std::map<std::string, std::shared_ptr<const v1::Record>> listed;
  for (const EncodedRecord& encoded : records) {
    if (auto reduced = Reduce(DecodeRecord(encoded.bytes)))
      listed[encoded.uid] = std::move(reduced);
  }
  absl::MutexLock lock(&mutex_);
  std::erase_if(by_uid_, [&](const auto& entry) {
    return Overlaps(scope, KindOf(*entry.second), entry.second->namespace_());
  });
  by_uid_.merge(listed);
  return AffectsDrains(kind);
}

bool PodFilterInputs::Put(const v1::Record& record) {
  if (!IsInput(KindOf(record))) return false;
  std::shared_ptr<const v1::Record> reduced = Reduce(record);
  if (reduced == nullptr) return Remove(record.uid());
  absl::MutexLock lock(&mutex_);
  const bool is_new = by_uid_.insert_or_assign(record.uid(), std::move(reduced)).second;
  return KindOf(record) == workloads::kBudget || (is_new && KindOf(record) == nodes::kNode);
}

bool PodFilterInputs::Remove(const std::string& uid) {
  absl::MutexLock lock(&mutex_);
  const auto removed = by_uid_.extract(uid);
  return !removed.empty() && AffectsDrains(KindOf(*removed.mapped()));
}

std::vector<std::shared_ptr<const v1::Record>> PodFilterInputs::Snapshot() const {
  absl::MutexLock lock(&mutex_);
  std::vector<std::shared_ptr<const v1::Record>> records;
  records.reserve(by_uid_.size());
  for (const auto& [uid, record] : by_uid_) records.push_back(record);
  return records;
}

}  // namespace rollcall
