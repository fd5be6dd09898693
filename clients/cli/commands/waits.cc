#include <absl/strings/str_join.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct WaitsOptions {
  std::string since;
  int limit = 0;  // 0 means the command's default.
  OutputFlags output;
  TargetFlags targets;
  DataFlags data;
};

// Rebuilds the arguments of a command line. Flags without a value are omitted.
class ArgumentList {
 public:
  void Add(const char* flag, const std::string& value) {
    if (!value.empty()) arguments_.push_back(JoinPresent({flag, ShellQuote(value)}, " "));
  }
  void Add(const char* flag, int64_t number) { Add(flag, number == 0 ? "" : absl::StrCat(number)); }
  void Add(const char* flag, const google::protobuf::Duration& duration) {
    Add(flag, duration.ByteSizeLong() == 0
                  ? ""
                  : absl::FormatDuration(absl::Ceil(FromProto(duration), absl::Seconds(1))));
  }

  void Add(const v1::Requirements& required) {
    Add("--for", required.goal() == v1::Requirements::GOAL_DELETED
                     ? "deleted"
                     : (required.goal() == v1::Requirements::GOAL_ROLLED_OUT ? "rolled-out" : ""));
    Add("--version", required.version());
    Add("--generation", required.generation());
    Add("--uid", required.uid());
    for (const auto& [key, value] : std::map<std::string, std::string>(
             required.annotations().begin(), required.annotations().end()))
      Add("--annotation", key + "=" + value);
    Add("--max-outdated", required.max_outdated());
    Add("--min-ready", required.min_ready());
    Add("--min-sources", required.min_sources());
    for (const v1::Target& excluded : required.exclude())
      Add("--exclude", ShortName(excluded.kind(), excluded.name()));
    Add("--role", required.role());
    Add("--ignore", absl::StrJoin(required.ignore(), ","));
    Add("--block-on", absl::StrJoin(required.block_on(), ","));
    Add("--stall-after", required.stall_after());
    for (const std::string& key : required.no_taints()) Add("--no-taint", key);
    for (const std::string& label : required.node_labels()) Add("--node-label", label);
    for (const std::string& condition : required.node_conditions())
      Add("--node-condition", condition);
    for (const std::string& name : required.daemon_sets()) Add("--daemonset", name);
    Add("", required.workloads() ? "--workloads" : "");
    Add("--change-within", required.change_within());
    Add("--ready-for", required.ready_for());
  }

  void Add(const v1::Target& target) {
    Add("", JoinPresent({target.kind(), target.cluster(), target.name()}, "/"));
    Add("", target.all() ? "--all" : "");
    Add("-l", target.selector());
    Add("-n", target.namespace_());
    Add("--location", target.location());
    Add("--source", target.source());
    Add(target.requirements());
  }

  std::string Text() const { return Printable(absl::StrJoin(arguments_, " ")); }

 private:
  std::vector<std::string> arguments_;
};

std::string FormatArguments(const v1::WaitForReadyRequest& request) {
  ArgumentList arguments;
  for (const v1::Target& target : request.targets()) arguments.Add(target);
  arguments.Add(request.requirements());
  arguments.Add("--timeout", request.timeout());
  arguments.Add("--stable-for", request.stable_for());
  arguments.Add("", request.fail_fast() ? "--fail-fast" : "");
  return arguments.Text();
}

std::string FormatWait(const v1::FinishedWait& wait, const Style& style) {
  const v1::WaitForReadyResponse& response = wait.response();
  std::string outcome_text =
      response.outcome() == v1::WaitForReadyResponse::OUTCOME_FAILED_FAST ? "gave up" : "timed out";
  if (response.outcome() == v1::WaitForReadyResponse::OUTCOME_READY) outcome_text = "passed";
  if (!wait.interruption().empty())
    outcome_text = "interrupted (" + Printable(wait.interruption()) + ")";
  const absl::Time end = FromProto(wait.end_time());
  return absl::StrCat(
      style.DateAndTime(end), "  ", outcome_text, " after ",
      FormatRoundedDuration(end - FromProto(wait.start_time())), ": wait ",
      FormatArguments(wait.request()), "\n  asked by ",
      Printable(JoinPresent({wait.caller(), wait.request().label(), wait.peer()}, ", ")),
      "\n  result: ", ProgressLine(response, RoutineSteps::kHidden, style), "\n",
      Explanation(response, end, style), "  ",
      style.Dim(absl::StrCat("at revision ", wait.revision(), ", by Rollcall ",
                             Printable(wait.rollcall_version()), "; see status --at ",
                             absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", end, absl::UTCTimeZone()))),
      "\n");
}

absl::StatusOr<int> RunWaits(const WaitsOptions& options) {
  v1::ListWaitsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_target(), ParseSingleTarget(options.targets, options.data));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> since,
                   options.data.ParseTime("--since", options.since));
  if (since) *request.mutable_since() = ToProto(*since);
  const int limit = options.limit > 0 ? options.limit : (since ? 100 : 20);
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(const v1::ListWaitsResponse response,
                   FetchUpTo(*client, &Client::ListWaits, request, limit,
                             [](const auto& all) { return all.waits_size(); }));
  if (options.output.json()) {
    PrintJson(response);
  } else if (response.waits().empty()) {
    PrintNotice("no finished wait matches");
  } else {
    const Style style = Style::OfStandardOutput();
    Print(absl::StrJoin(response.waits(), "\n", [&style](std::string* out, const auto& wait) {
      *out += FormatWait(wait, style);
    }));
  }
  if (!response.next_page_token().empty())
    PrintNotice(absl::StrCat("showing the latest ", limit, "; raise --limit to see more"));
  return 0;
}

}  // namespace

void AddWaitsCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "waits", RunWaits, "Show who waited for what, and how each wait ended",
                 "  rollcall waits md/workers --since 1d --server 127.0.0.1:7655");
  AddSince(command, options.since);
  AddLimit(command, options.limit);
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.data.AddService(command);
}

}  // namespace rollcall::cli
