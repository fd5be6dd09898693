#include "clients/cli/output/rollouts.h"

#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/csv.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct RolloutsOptions {
  PeriodFlags period;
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
  RETURN_IF_ERROR(SetPeriod(options.period, options.data, request));
  const bool csv = options.output.format == "csv";
  request.set_most_machines(options.output.json() ? 1000
                                                  : (detailed && !csv ? kMaxMachinesListed : 1));
  // A spreadsheet is for adding up, so it gets them all.
  const int default_limit = csv ? INT_MAX : (detailed && !request.has_since() ? 5 : 100);
  const int limit = options.limit > 0 ? options.limit : default_limit;
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(const v1::ListRolloutsResponse response,
                   FetchUpTo(*client, &Client::ListRollouts, request, limit,
                             [](const auto& all) { return all.rollouts_size(); }));

  if (request.has_until() && !response.rollouts().empty() &&
      FromProto(response.rollouts(0).start_time()) >= FromProto(request.until()))
    return absl::UnimplementedError("the service is too old for --until; upgrade it");

  const Style style = Style::OfStandardOutput();
  if (options.output.json()) {
    PrintJson(response);
  } else if (csv) {
    Print(RolloutsAsCsv(response));
  } else if (response.rollouts().empty()) {
    PrintNotice(request.has_until()   ? "there was no rollout in that period"
                : request.has_since() ? "there has been no rollout since then"
                                      : "no rollout has been seen");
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
  options.period.AddTo(command);
  AddLimit(command, options.limit);
  options.output.AddTo(command, {"csv"});
  options.targets.AddTo(command);
  options.data.AddService(command);
  options.data.AddFiles(command);
}

}  // namespace rollcall::cli
