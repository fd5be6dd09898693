#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/commands/list_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/targets.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

struct StatusOptions {
  std::string at;
  std::vector<std::string> states;
  OutputFlags output;
  TargetFlags targets;
  RequirementFlags requirements;
  DataFlags data;
};

// Without targets, the target and role flags narrow the list of pools.
absl::StatusOr<v1::PoolFilter> ParseListFilter(const StatusOptions& options) {
  ASSIGN_OR_RETURN(v1::PoolFilter filter,
                   ParsePoolFilter({options.targets.namespaces, options.targets.selector},
                                   options.data.source()));
  filter.set_role(options.requirements.role);
  return filter;
}

absl::StatusOr<std::set<int>> ParseStates(const std::vector<std::string>& names) {
  std::set<int> states;
  for (const std::string& name : names) {
    v1::State state = v1::STATE_UNSPECIFIED;
    if (!v1::State_Parse(absl::AsciiStrToUpper(name), &state) || state == v1::STATE_UNSPECIFIED)
      return InvalidArgument("--state takes READY, PROGRESSING, HELD, STALLED or UNKNOWN, not '",
                             name, "'");
    states.insert(state);
  }
  return states;
}

// Returns whether any pool was left out.
bool KeepStates(const std::set<int>& states, v1::ListPoolsResponse& response) {
  auto& pools = *response.mutable_pools();
  const int before = pools.size();
  pools.erase(std::remove_if(pools.begin(), pools.end(),
                             [&states](const v1::Verdict& pool) {
                               return !states.empty() && !states.contains(pool.state());
                             }),
              pools.end());
  if (pools.empty() && before > 0) PrintNotice("no pool is in that state");
  return pools.size() < before;
}

absl::StatusOr<int> PrintVerdicts(const v1::GetVerdictResponse& response,
                                  const StatusOptions& options) {
  Print(options.output.json() ? ToJson(response) + "\n"
                              : FormatVerdicts(response, Style::OfStandardOutput()));
  return ExitCodeOf(response.state());
}

absl::StatusOr<int> ShowPastVerdict(const StatusOptions& options, absl::Time at) {
  ASSIGN_OR_RETURN(v1::GetVerdictRequest query,
                   ParseQuery(options.targets, options.requirements, options.data));
  *query.mutable_at() = ToProto(at);
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(const v1::GetVerdictResponse response, client->GetVerdict(query));
  if (!options.output.json()) Print(absl::StrCat("as of ", FormatUtc(at), ":\n"));
  return PrintVerdicts(response, options);
}

absl::StatusOr<int> ListPastPools(const StatusOptions& options, const std::set<int>& states,
                                  absl::Time at) {
  v1::ListPoolsRequest request;
  *request.mutable_at() = ToProto(at);
  ASSIGN_OR_RETURN(*request.mutable_filter(), ParseListFilter(options));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(v1::ListPoolsResponse pools,
                   FetchAllPages(*client, &Client::ListPools, request));
  const bool is_filtered = KeepStates(states, pools);
  if (options.output.json()) PrintJson(pools);
  if (pools.pools().empty() && !is_filtered)
    PrintNotice("no pool had been seen by " + FormatUtc(at));
  if (!pools.pools().empty() && !options.output.json())
    Print(PoolTable(pools, Style::OfStandardOutput()));
  return 0;
}

absl::StatusOr<int> ListAllPools(const StatusOptions& options, std::optional<absl::Time> at) {
  if (options.requirements != RequirementFlags{.role = options.requirements.role}) {
    return InvalidArgument("requirements need a target, like 'machinedeployments --all'");
  }
  ASSIGN_OR_RETURN(const std::set<int> states, ParseStates(options.states));
  if (at) return ListPastPools(options, states, *at);
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.targets.namespaces));
  v1::ListPoolsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_filter(), ParseListFilter(options));
  const std::string ns = options.targets.namespaces.names.empty() && !options.targets.namespaces.all
                             ? backend.default_namespace()
                             : request.filter().namespace_();
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open({ns}));
  ASSIGN_OR_RETURN(v1::ListPoolsResponse pools,
                   FetchAllPages(*client, &Client::ListPools, request));
  const bool is_filtered = KeepStates(states, pools);
  ASSIGN_OR_RETURN(const bool incomplete, WarnAboutMissingCoverage(*client, options.data.source(),
                                                                   /*needs_source=*/false));

  if (options.output.json()) {
    PrintJson(pools);
  } else if (!pools.pools().empty()) {
    Print(PoolTable(pools, Style::OfStandardOutput()));
  }
  if (!pools.pools().empty()) return 0;
  if (incomplete) return kExitCannotTell;
  if (is_filtered) return 0;
  const std::string& others = backend.other_contents();
  PrintNotice(absl::StrCat("there are no pools", ns.empty() ? "" : " in namespace ", ns,
                           ns.empty() ? "" : "; -A searches all namespaces",
                           others.empty() ? "" : "; the input has ", others));
  return 0;
}

absl::StatusOr<int> RunStatus(const StatusOptions& options) {
  ASSIGN_OR_RETURN(const std::optional<absl::Time> at, options.data.ParseTime("--at", options.at));
  if (options.targets.words.empty()) return ListAllPools(options, at);
  if (!options.states.empty())
    return InvalidArgument("--state narrows the list of all pools; remove it, or the target");
  if (at) return ShowPastVerdict(options, *at);
  RETURN_IF_ERROR(ParseQuery(options.targets, options.requirements, options.data).status());
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.targets.namespaces));
  ASSIGN_OR_RETURN(
      const v1::GetVerdictRequest query,
      ParseQuery(options.targets, options.requirements, options.data, backend.default_namespace()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(query));
  ASSIGN_OR_RETURN(const v1::GetVerdictResponse response, client->GetVerdict(query));
  const bool not_found = absl::c_any_of(
      response.verdicts(), [](const v1::Verdict& v) { return v.object().uid().empty(); });
  if (not_found && !backend.other_contents().empty())
    PrintNotice("apart from pools, the input has " + backend.other_contents());
  return PrintVerdicts(response, options);
}

}  // namespace

void AddStatusCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "status", RunStatus, "Show the current verdict, or list every pool",
      absl::StrCat("  rollcall status md/workers -n prod\n"
                   "  kubectl get cluster,md,ms,machines -o yaml | rollcall status -f -\n\n",
                   kExitCodes));
  Section(command).Add("--at", &options.at, "TIME",
                       "Show the verdict at this time, or this long ago");
  Section(command)
      .Add("--state", &options.states, "STATE",
           "Without a target, list only these, such as STALLED,HELD")
      .splits_at_commas = true;
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.requirements.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
