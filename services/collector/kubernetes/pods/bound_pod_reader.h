#pragma once

#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "services/collector/kubernetes/pods/pod_filter.h"
#include "services/collector/kubernetes/pods/pod_source.h"

namespace rollcall {

// Polls the pods on the Nodes that are due for a drain, and reads those on other Nodes once when
// asked. It keeps only the pods that matter, so its memory does not grow with the cluster.
// Thread-safe.
class BoundPodReader {
 public:
  // `inputs` must outlive the reader.
  BoundPodReader(PodSource source, const PodFilterInputs& inputs);
  ~BoundPodReader();

  // Call when a Node or a budget among the inputs has changed.
  void InputsChanged();

  // Reads these subsets again. If that takes long, it returns early, and AddCoverage() shows them
  // as being listed. A failure shows there too, since pods are optional evidence.
  void Read(const std::vector<std::string>& subsets);

  void AddCoverage(v1::Coverage& coverage) const;

  // Makes the thread and Read() end soon.
  void Stop();

 private:
  struct Request {
    int64_t pass = 0;  // The first pass that began after it.
    absl::Status outcome;
    absl::Duration expires = absl::InfiniteDuration();  // Set when that pass ends.
  };
  using PodsByNode = std::map<std::string, RecordList>;

  void Run();
  void RunPass();
  // `nodes` may include workloads::kAllNodes.
  absl::StatusOr<PodsByNode> List(const std::set<std::string>& nodes, bool allows_cached,
                                  const std::function<bool(const Object&)>& keep);

  const PodSource source_;
  const PodFilterInputs& inputs_;
  // Used only by the thread, apart from Stop().
  kube::Api api_;
  PodsByNode pods_;
  bool had_draining_nodes_ = false;

  mutable absl::Mutex mutex_;
  std::map<std::string, Request> requests_ ABSL_GUARDED_BY(mutex_);  // By subset.
  absl::Status last_outcome_ ABSL_GUARDED_BY(mutex_);
  int64_t passes_started_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t passes_ended_ ABSL_GUARDED_BY(mutex_) = 0;
  bool last_pass_listed_all_ ABSL_GUARDED_BY(mutex_) = false;
  bool requested_ ABSL_GUARDED_BY(mutex_) = false;
  // Drains have begun, and no pass has read their pods yet.
  bool is_behind_ ABSL_GUARDED_BY(mutex_) = false;
  bool inputs_changed_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rollcall
