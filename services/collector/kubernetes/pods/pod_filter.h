#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>

#include "services/collector/record_list.h"
#include "services/providers/common/eviction.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// Decides which pods matter to a drain, as of one moment. Not thread-safe.
class PodFilter {
 public:
  explicit PodFilter(const std::vector<std::shared_ptr<const v1::Record>>& records);
  PodFilter(const PodFilter&) = delete;
  PodFilter& operator=(const PodFilter&) = delete;

  const std::set<std::string>& draining_nodes() const { return draining_nodes_; }

  // These take a BoundPod.
  bool MayBlockDrain(const Object& pod);
  bool MayBeHurtByDrain(const Object& pod) const;
  // Call for each pod that matters. Once thousands have, it is true for one that would cause the
  // same finding as an earlier pod on its Node, so that one budget cannot make every pod matter.
  bool IsRedundant(const Object& pod);

 private:
  std::set<std::string> draining_nodes_;
  std::set<std::string> single_replicas_;
  std::map<std::string, std::deque<Object>> budgets_;  // By namespace.
  workloads::BudgetIndex index_;
  int pods_that_matter_ = 0;
  absl::flat_hash_set<size_t> causes_;  // Hashes of a Node and a kind of cause.
};

// Keeps what a PodFilter is made from: the budgets, the Nodes that are due for a drain, and the
// workloads with one replica. Thread-safe.
class PodFilterInputs {
 public:
  explicit PodFilterInputs(const Providers& providers) : providers_(providers) {}

  // These mirror Observer, and return whether a Node or a budget has changed.
  bool Replace(const v1::Scope& scope, const RecordList& records);
  bool Put(const v1::Record& record);
  bool Remove(const std::string& uid);

  std::vector<std::shared_ptr<const v1::Record>> Snapshot() const;

 private:
  // Null if the record is not needed.
  std::shared_ptr<const v1::Record> Reduce(const v1::Record& record) const;

  const Providers& providers_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const v1::Record>> by_uid_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
