#include "services/engine/waits/requests.h"

#include "services/common/status_macros.h"
#include "services/engine/verdicts/query.h"

namespace rollcall {

v1::WaitForReadyRequest AsZeroTimeoutWait(const v1::GetVerdictRequest& request) {
  v1::WaitForReadyRequest wait;
  *wait.mutable_targets() = request.targets();
  *wait.mutable_requirements() = request.requirements();
  wait.mutable_timeout();
  return wait;
}

absl::StatusOr<v1::GetVerdictResponse> AsVerdict(
    absl::StatusOr<v1::WaitForReadyResponse> response) {
  if (!response.ok()) return response.status();
  v1::GetVerdictResponse verdict;
  *verdict.mutable_time() = response->time();
  verdict.set_state(response->state());
  verdict.mutable_verdicts()->Swap(response->mutable_verdicts());
  verdict.mutable_reasons()->Swap(response->mutable_reasons());
  verdict.set_conditions_checked(response->conditions_checked());
  return verdict;
}

absl::StatusOr<v1::WaitForReadyRequest> AsZeroTimeoutWait(const v1::PreflightRequest& request,
                                                          const Providers& providers) {
  for (const v1::Target& target : request.targets()) {
    if (target.has_requirements())
      return InvalidArgument("a preflight check takes no requirements on a target");
    ASSIGN_OR_RETURN(const Matcher matcher, Matcher::Parse(target, providers));
    if (absl::c_linear_search(workloads::kWorkloadKinds, matcher.kinds[0].kind()))
      return InvalidArgument("a ", matcher.kinds[0].name,
                             " has no Nodes to roll; name a pool, a cluster or a Node");
  }
  v1::WaitForReadyRequest wait;
  *wait.mutable_targets() = request.targets();
  v1::Requirements& requirements = *wait.mutable_requirements();
  requirements.set_version(request.version());
  *requirements.mutable_ignore() = request.ignore();
  *requirements.mutable_block_on() = request.block_on();
  *requirements.mutable_exclude() = request.exclude();
  requirements.set_role(request.role());
  wait.mutable_timeout();
  return wait;
}

absl::StatusOr<v1::PreflightResponse> AsPreflight(
    absl::StatusOr<v1::WaitForReadyResponse> response) {
  if (!response.ok()) return response.status();
  v1::PreflightResponse preflight;
  *preflight.mutable_time() = response->time();
  const bool is_blocked = absl::c_any_of(
      response->verdicts(), [](const v1::Verdict& verdict) { return verdict.state() == v1::HELD; });
  preflight.set_state(is_blocked ? v1::HELD : response->state());
  preflight.mutable_verdicts()->Swap(response->mutable_verdicts());
  preflight.mutable_reasons()->Swap(response->mutable_reasons());
  return preflight;
}

}  // namespace rollcall
