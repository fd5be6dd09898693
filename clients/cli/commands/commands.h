#pragma once

#include "clients/cli/exit_codes.h"
#include "clients/cli/flags.h"
#include "rollcall/v1/verdict.pb.h"

namespace rollcall::cli {

absl::StatusOr<int> RunWait(const Flags& flags);
absl::StatusOr<int> RunStatus(const Flags& flags);
absl::StatusOr<int> RunHistory(const Flags& flags);
absl::StatusOr<int> RunRollouts(const Flags& flags);
absl::StatusOr<int> RunWaits(const Flags& flags);
absl::StatusOr<int> RunExport(const Flags& flags);
absl::StatusOr<int> RunLag(const Flags& flags);
absl::StatusOr<int> RunCapacity(const Flags& flags);
absl::StatusOr<int> RunSources(const Flags& flags);
absl::StatusOr<int> RunForget(const Flags& flags);
absl::StatusOr<int> RunRecord(const Flags& flags);
absl::StatusOr<int> RunReplay(const Flags& flags);
absl::StatusOr<int> RunServe(const Flags& flags);
absl::StatusOr<int> RunCollect(const Flags& flags);
absl::StatusOr<int> RunTokenCreate(const Flags& flags);
absl::StatusOr<int> RunTokenList(const Flags& flags);
absl::StatusOr<int> RunTokenRevoke(const Flags& flags);
absl::StatusOr<int> RunBackup(const Flags& flags);
absl::StatusOr<int> RunCheck(const Flags& flags);
absl::StatusOr<int> RunRestore(const Flags& flags);
absl::StatusOr<int> RunCopy(const Flags& flags);
absl::StatusOr<int> RunVersion(const Flags& flags);

}  // namespace rollcall::cli
