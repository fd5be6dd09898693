#include "clients/cli/output/waits.h"

#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/fleet/records.h"

namespace rollcall::cli {
namespace {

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

}  // namespace

std::string FormatArguments(const v1::WaitForReadyRequest& request) {
  ArgumentList arguments;
  for (const v1::Target& target : request.targets()) arguments.Add(target);
  arguments.Add(request.requirements());
  arguments.Add("--timeout", request.timeout());
  arguments.Add("--stable-for", request.stable_for());
  arguments.Add("", request.fail_fast() ? "--fail-fast" : "");
  return arguments.Text();
}

std::string OutcomeOf(const v1::FinishedWait& wait) {
  using Response = v1::WaitForReadyResponse;
  if (!wait.interruption().empty()) return "interrupted (" + Printable(wait.interruption()) + ")";
  if (wait.response().outcome() == Response::OUTCOME_READY) return "passed";
  return wait.response().outcome() == Response::OUTCOME_FAILED_FAST ? "gave up" : "timed out";
}

std::string CallerOf(const v1::FinishedWait& wait) {
  return Printable(JoinPresent({wait.caller(), wait.request().label(), wait.peer()}, ", "));
}

const v1::Reason& LeadingBlockerOf(const v1::FinishedWait& wait) {
  const v1::WaitForReadyResponse& response = wait.response();
  // A stored wait has its worst verdict first.
  const bool has_worst = !response.verdicts().empty() && response.verdicts(0).state() != v1::READY;
  const auto& reasons = has_worst ? response.verdicts(0).reasons() : response.reasons();
  const bool blocks = !reasons.empty() && reasons[0].severity() == v1::Reason::BLOCKER;
  return blocks ? reasons[0] : v1::Reason::default_instance();
}

std::string FormatWait(const v1::FinishedWait& wait, const Style& style) {
  const v1::WaitForReadyResponse& response = wait.response();

  const absl::Time end = FromProto(wait.end_time());
  return absl::StrCat(
      style.DateAndTime(end), "  ", OutcomeOf(wait), " after ",
      FormatRoundedDuration(end - FromProto(wait.start_time())), ": wait ",
      FormatArguments(wait.request()), "\n  asked by ", CallerOf(wait),
      "\n  result: ", ProgressLine(response, RoutineSteps::kHidden, style), "\n",
      Explanation(response, end, style), "  ",
      style.Dim(absl::StrCat("at revision ", wait.revision(), ", by Rollcall ",
                             Printable(wait.rollcall_version()), "; see status --at ",
                             absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", end, absl::UTCTimeZone()))),
      "\n");
}

}  // namespace rollcall::cli
