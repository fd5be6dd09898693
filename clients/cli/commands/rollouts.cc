#include "clients/cli/output/rollouts.h"

#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/flags/groups.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct RolloutsOptions {
  std::string since;
  int limit = 0;  // 0 means the command's default.
  OutputFlags output;
  TargetFlags targets;
  DataFlags data;
};

absl::StatusOr<int> RunRollouts(const RolloutsOptions& options) {
  constexpr int kMaxMachinesListed = 40;
  const bool detailed = !options.targets.words.empty();
  v1::ListRolloutsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_target(), ParseSingleTarget(options.targets, options.data));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> since,
                   options.data.ParseTime("--since", options.since));
  if (since) *request.mutable_since() = ToProto(*since);
  request.set_most_machines(options.output.json() ? 1000 : (detailed ? kMaxMachinesListed : 1));
  const int limit = options.limit > 0 ? options.limit : (detailed && !since ? 5 : 100);
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(const v1::ListRolloutsResponse response,
                   FetchUpTo(*client, &Client::ListRollouts, request, limit,
                             [](const auto& all) { return all.rollouts_size(); }));

  const Style style = Style::OfStandardOutput();
  if (options.output.json()) {
    PrintJson(response);
  } else if (response.rollouts().empty()) {
    PrintNotice(since ? "there has been no rollout since then" : "no rollout has been seen");
  } else if (!detailed) {
    Print(RolloutTable(response, style));
  } else {
    for (const v1::Rollout& rollout : response.rollouts())
      Print((&rollout == &response.rollouts(0) ? "" : "\n") + RolloutReport(rollout, style));
  }
  if (!response.next_page_token().empty())
    PrintNotice(absl::StrCat("showing the latest ", limit, "; raise --limit to see more"));
  return 0;
}

}  // namespace

void AddRolloutsCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "rollouts", RunRollouts, "Show past and running rollouts, machine by machine",
      "  rollcall rollouts --since 12h --server 127.0.0.1:7655\n"
      "  rollcall rollouts md/workers -f upgrade.jsonl.gz");
  AddSince(command, options.since);
  AddLimit(command, options.limit);
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.data.AddService(command);
  options.data.AddFiles(command);
}

}  // namespace rollcall::cli
