#include "services/collector/kubernetes/client/identity.h"

#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::kube {

absl::StatusOr<std::string> ClusterIdentity::Read(Api& api) {
  const absl::StatusOr<Json> reply = api.Get("/api/v1/namespaces/kube-system");
  absl::MutexLock lock(&mutex_);
  if (absl::IsPermissionDenied(reply.status())) {
    unverified_ = !first_.empty();
    RETURN_IF_ERROR(mismatch_);
    return first_;
  }
  if (absl::IsNotFound(reply.status())) {
    if (first_.empty()) return first_;
    return absl::UnavailableError("the API server has no kube-system namespace any more");
  }
  RETURN_IF_ERROR(reply.status());
  const std::string identity = "kube-system " + Excerpt((*reply)["metadata"]["uid"].String(), 100);
  if (first_.empty()) first_ = identity;
  unverified_ = false;
  mismatch_ = identity == first_
                  ? absl::OkStatus()
                  : absl::FailedPreconditionError(absl::StrCat(
                        "a different cluster now answers at this address (", identity, ", not ",
                        first_, "); if it replaces the old one, restart with --rebuilt"));
  RETURN_IF_ERROR(mismatch_);
  return first_;
}

absl::Status ClusterIdentity::Check(Api& api) {
  {
    absl::MutexLock lock(&mutex_);
    if (first_.empty()) return absl::OkStatus();
  }
  return Read(api).status();
}

absl::Status ClusterIdentity::mismatch() const {
  absl::MutexLock lock(&mutex_);
  return mismatch_;
}

bool ClusterIdentity::unverified() const {
  absl::MutexLock lock(&mutex_);
  return unverified_;
}

}  // namespace rollcall::kube
