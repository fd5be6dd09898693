#pragma once

#include <string>

#include <absl/synchronization/mutex.h>

#include "services/collector/kubernetes/client/api.h"

namespace rollcall::kube {

// Identifies a cluster by the uid of its kube-system namespace, and notices if another cluster
// answers at the same address. Thread-safe.
class ClusterIdentity {
 public:
  // Returns the first identity that was read, or an empty string if that namespace has always been
  // forbidden or missing. FAILED_PRECONDITION while another cluster answers.
  absl::StatusOr<std::string> Read(Api& api);
  // Like Read(), but makes no request if there is no identity to compare with.
  absl::Status Check(Api& api);

  // The error of the last Read(), if it found another cluster.
  absl::Status mismatch() const;
  // The identity is known, but the last Read() was forbidden.
  bool unverified() const;

 private:
  mutable absl::Mutex mutex_;
  std::string first_ ABSL_GUARDED_BY(mutex_);
  absl::Status mismatch_ ABSL_GUARDED_BY(mutex_);
  bool unverified_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace rollcall::kube
