#include "clients/cli/output/fleet.h"

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/commands/list_helpers.h"
#include "clients/cli/flags/groups.h"
#include "services/common/times.h"
#include "services/engine/lists/cluster_list.h"

namespace rollcall::cli {
namespace {

struct FleetOptions {
  std::string version;
  std::string by;
  std::string selector;
  NamespaceFlags namespaces;
  std::string at;
  std::string support_dates;
  OutputFlags output;
  DataFlags data;
};

absl::StatusOr<v1::ListFleetClustersRequest> BuildRequest(const FleetOptions& options) {
  v1::ListFleetClustersRequest request;
  request.set_source(options.data.source());
  ASSIGN_OR_RETURN(*request.mutable_namespace_(), options.namespaces.Single());
  request.set_selector(options.selector);
  request.set_version(options.version);
  request.set_group_by(options.by);
  ASSIGN_OR_RETURN(const std::optional<absl::Time> at, options.data.ParseTime("--at", options.at));
  if (at) *request.mutable_at() = ToProto(*at);
  // A usage error is reported before anything is read.
  RETURN_IF_ERROR(ClusterList::Start(request, {}, {}).status());
  return request;
}

absl::StatusOr<int> RunFleet(const FleetOptions& options) {
  ASSIGN_OR_RETURN(const v1::ListFleetClustersRequest request, BuildRequest(options));
  ASSIGN_OR_RETURN(const SupportDates support_dates, SupportDates::Load(options.support_dates));
  std::unique_ptr<Client> client;
  if (request.has_at()) {
    ASSIGN_OR_RETURN(client, OpenHistory(options.data));
  } else {
    ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.namespaces));
    ASSIGN_OR_RETURN(client, backend.Open({request.namespace_()}));
  }
  ASSIGN_OR_RETURN(v1::ListFleetClustersResponse response,
                   FetchAllPages(*client, &Client::ListFleetClusters, request));
  for (v1::FleetCluster& cluster : *response.mutable_clusters()) support_dates.Apply(cluster);
  // A source that cannot be read may have clusters that are not in the list.
  bool incomplete = false;
  if (!request.has_at()) {
    ASSIGN_OR_RETURN(incomplete,
                     WarnAboutMissingCoverage(*client, request.source(), /*needs_source=*/true));
  }
  if (!incomplete) {
    for (const v1::Reason& reason : response.reasons()) PrintNotice(reason.message());
    incomplete = !response.reasons().empty();
  }

  if (options.output.json()) {
    PrintJson(response);
  } else if (!response.clusters().empty()) {
    Print(FormatFleet(request, response, Style::OfStandardOutput()));
  }
  if (!response.clusters().empty()) return 0;
  if (!incomplete)
    PrintNotice(options.selector.empty() ? "there are no clusters"
                                         : "no cluster matches the selector " + options.selector);
  return incomplete ? kExitCannotTell : 0;
}

}  // namespace

void AddFleetCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "fleet", RunFleet, "Show how far the upgrade of many clusters is",
                 "  rollcall fleet --server 127.0.0.1:7655\n"
                 "  rollcall fleet --version 1.34 --by wave --server 127.0.0.1:7655");
  Section section(command);
  section.Add("--version", &options.version, "VERSION",
              "Show the progress towards this version, in place of the spread of versions");
  section.Add("--by", &options.by, "LABEL", "Show one row for each value of this label");
  section.Add("-l,--selector", &options.selector, "SELECTOR", "Only clusters with these labels");
  section.Add("-n,--namespace", &options.namespaces.names, "NAME",
              "Only this namespace, or cloud project or account");
  section.Add("--at", &options.at, "TIME", "Show the fleet at this time, or this long ago");
  AddSupportDates(section, options.support_dates);
  options.output.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
