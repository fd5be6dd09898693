#include "clients/cli/output/rollouts.h"

#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/past.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall::cli {

absl::StatusOr<int> RunRollouts(const Flags& flags) {
  constexpr int kMaxMachinesListed = 40;
  const bool in_full = !flags.targets.empty();
  v1::ListRolloutsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_target(), SoleTarget(flags));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> since, TimeOf(flags, "--since", flags.since));
  if (since) *request.mutable_since() = ToProto(*since);
  request.set_most_machines(flags.json() ? 1000 : (in_full ? kMaxMachinesListed : 1));
  const int limit = flags.limit > 0 ? flags.limit : (in_full && !since ? 5 : 100);
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenThePast(flags));
  ASSIGN_OR_RETURN(const v1::ListRolloutsResponse response,
                   FirstPages(*client, &Client::ListRollouts, request, limit,
                              [](const auto& all) { return all.rollouts_size(); }));

  const Style style = Style::OfStandardOutput();
  if (flags.json()) {
    PrintJson(response);
  } else if (response.rollouts().empty()) {
    PrintNotice(since ? "there has been no rollout since then" : "no rollout has been seen");
  } else if (!in_full) {
    Print(RolloutTable(response, style));
  } else {
    for (const v1::Rollout& rollout : response.rollouts())
      Print((&rollout == &response.rollouts(0) ? "" : "\n") + RolloutReport(rollout, style));
  }
  if (!response.next_page_token().empty())
    PrintNotice(absl::StrCat("these are the latest ", limit, "; --limit gives more"));
  return 0;
}

}  // namespace rollcall::cli
