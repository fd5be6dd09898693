#include "services/providers/common/lag.h"

#include <absl/algorithm/container.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/list_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/table.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct LagOptions {
  std::string max_lag;
  PoolFilterFlags filter;
  OutputFlags output;
  DataFlags data;
};

std::string Notes(const v1::Verdict& pool) {
  const v1::Lag& lag = pool.lag();
  std::string notes;
  const auto add = [&notes](const std::string& note) {
    if (!note.empty()) absl::StrAppend(&notes, "  ", Printable(note), "\n");
  };
  if (pool.state() == v1::UNKNOWN) add("its state is UNKNOWN, so this is the last known lag");
  if (lag.blocks_control_plane()) add("warning: it blocks the control plane's next minor upgrade");
  add(FormatEarlierCatchUps(lag));
  if (!lag.hint().empty()) add("to upgrade now: " + lag.hint());
  return notes.empty() ? ""
                       : absl::StrCat("\n", Printable(pool.object().cluster()),
                                      pool.object().cluster().empty() ? "" : "/",
                                      Printable(pool.object().name()), ":\n", notes);
}

std::string Render(const v1::ListLagResponse& response) {
  const bool with_source = SpansSources(response.pools());
  Table table({"SOURCE", "NAMESPACE", "CLUSTER", "POOL", "VERSION", "CONTROL PLANE", "BEHIND",
               "FOR", "NOT BEFORE", "WHY"});
  std::string notes;
  for (const v1::Verdict& pool : response.pools()) {
    const v1::ObjectRef& object = pool.object();
    const v1::Lag& lag = pool.lag();
    table.Add({with_source ? Printable(object.source()) : "", Printable(object.namespace_()),
               Printable(object.cluster()), Printable(ShortName(object.kind(), object.name())),
               Printable(lag.pool_version()), Printable(lag.control_plane_version()),
               FormatLagSize(lag),
               (lag.at_least() ? "at least " : "") +
                   FormatRoundedDuration(FromProto(response.time()) - FromProto(lag.since())),
               lag.has_not_before() ? FormatUtc(FromProto(lag.not_before())) : "",
               Printable(lag.cause())});
    notes += Notes(pool);
  }
  return table.Render() + notes;
}

absl::StatusOr<int> RunLag(const LagOptions& options) {
  const absl::StatusOr<absl::Duration> limit =
      options.max_lag.empty() ? absl::InfiniteDuration() : ParseDuration(options.max_lag);
  RETURN_IF_ERROR(Annotate("--max-lag", limit.status()));
  v1::ListLagRequest request;
  ASSIGN_OR_RETURN(*request.mutable_filter(),
                   ParsePoolFilter(options.filter, options.data.source()));
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.filter.namespaces));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client,
                   backend.Open({request.filter().namespace_()}));
  ASSIGN_OR_RETURN(const v1::ListLagResponse response,
                   FetchAllPages(*client, &Client::ListLag, request));
  ASSIGN_OR_RETURN(bool incomplete,
                   WarnAboutMissingCoverage(*client, options.data.source(),
                                            /*needs_source=*/!options.max_lag.empty()));
  if (response.unknown_pools() > 0) {
    PrintNotice(absl::StrCat("cannot tell whether ", Pluralize(response.unknown_pools(), "pool"),
                             response.unknown_pools() == 1 ? " lags" : " lag",
                             ": a state or a version is unknown; 'rollcall status' says which"));
    incomplete = true;
  }
  if (!options.max_lag.empty() && response.has_matched_pools() && response.matched_pools() == 0) {
    PrintNotice("no pool matches, so there is nothing to check; 'rollcall status' lists the pools");
    incomplete = true;
  }

  if (options.output.json()) {
    PrintJson(response);
  } else if (!response.pools().empty()) {
    Print(Render(response));
  } else if (!incomplete) {
    Print("no pool is behind its control plane\n");
  }
  const auto over_limit = absl::c_count_if(response.pools(), [&](const v1::Verdict& pool) {
    return FromProto(response.time()) - FromProto(pool.lag().since()) >= *limit;
  });
  if (over_limit > 0) {
    PrintNotice(
        absl::StrCat(Pluralize(over_limit, "pool"), " behind for ", options.max_lag, " or more"));
    return kExitNotReady;
  }
  const auto lower_bounds = absl::c_count_if(
      response.pools(), [](const v1::Verdict& pool) { return pool.lag().at_least(); });
  if (lower_bounds > 0 && !options.max_lag.empty()) {
    PrintNotice(
        absl::StrCat(Pluralize(lower_bounds, "pool"),
                     " may have been behind for longer than is known; a service's history, or "
                     "the cloud's operations, would show how long"));
    incomplete = true;
  }
  // With --max-lag, incomplete data must not pass.
  return incomplete && (!options.max_lag.empty() || response.pools().empty()) ? kExitCannotTell : 0;
}

}  // namespace

void AddLagCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "lag", RunLag, "List the pools that are behind their control plane",
      "  rollcall lag --context prod-eu\n  rollcall lag --server 127.0.0.1:7655 --max-lag 3d");
  Section(command).Add("--max-lag", &options.max_lag, "DURATION",
                       "Exit 1 if a pool has lagged for this long");
  options.filter.AddTo(command);
  options.output.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
