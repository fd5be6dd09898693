#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include "services/collector/kubernetes/client/reflector.h"
#include "services/collector/kubernetes/pods/pod_source.h"

namespace rollcall {

// Watches the pods of the DaemonSets that callers have recently asked about. Thread-safe.
class DaemonPodWatches {
 public:
  DaemonPodWatches(PodSource source, kube::WatchTimings timings);

  // Starts or prolongs the watch of `scope`, and blocks until the observer has every change made to
  // it before the call. Call from one thread at a time. `identity` must last until Join().
  absl::Status CatchUp(const v1::Scope& scope, kube::ClusterIdentity& identity);

  // Ends the watches that no one has asked for lately.
  void EndUnused();

  void AddCoverage(v1::Coverage& coverage) const;

  // Makes the threads and CatchUp() end soon.
  void Stop();
  // Stops, and blocks until the threads have ended.
  void Join();

 private:
  class Handler;
  struct Watch {
    v1::Scope scope;
    std::shared_ptr<kube::Reflector> reflector;  // Null if there are too many.
    absl::Duration expires;
  };

  const PodSource source_;
  const kube::WatchTimings timings_;
  kube::Api api_;

  // How many watches have each record, since two selectors can overlap.
  absl::Mutex holders_mutex_;
  absl::flat_hash_map<std::string, int> holders_ ABSL_GUARDED_BY(holders_mutex_);

  mutable absl::Mutex mutex_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  // Last, so that its threads end first.
  std::map<std::string, Watch> watches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rollcall
