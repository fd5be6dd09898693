#pragma once

// GetVerdict and Preflight are implemented as waits with a zero timeout. These convert the requests
// and the responses. An error is passed through.

#include <absl/status/statusor.h>

#include "rollcall/v1/fleet.pb.h"

namespace rollcall {

class Providers;

v1::WaitForReadyRequest AsZeroTimeoutWait(const v1::GetVerdictRequest& request);
absl::StatusOr<v1::GetVerdictResponse> AsVerdict(absl::StatusOr<v1::WaitForReadyResponse> response);

// INVALID_ARGUMENT for a target that has requirements, or is a workload.
absl::StatusOr<v1::WaitForReadyRequest> AsZeroTimeoutWait(const v1::PreflightRequest& request,
                                                          const Providers& providers);
absl::StatusOr<v1::PreflightResponse> AsPreflight(
    absl::StatusOr<v1::WaitForReadyResponse> response);

}  // namespace rollcall
