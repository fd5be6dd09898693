#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/list_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/table.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct CapacityOptions {
  std::vector<std::string> expect;
  std::string role;
  std::string cluster;
  PoolFilterFlags filter;
  OutputFlags output;
  DataFlags data;
};

absl::Status ParseExpectations(const CapacityOptions& options, v1::ListCapacityRequest& request) {
  for (const std::string& expectation : options.expect) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(expectation, absl::MaxSplits('=', 1));
    int32_t count = 0;
    if (parts.first.empty() || !absl::SimpleAtoi(parts.second, &count) || count < 0)
      return InvalidArgument("--expect takes ROLE=NUMBER, like worker=4, not '", expectation, "'");
    (*request.mutable_expected())[parts.first] = count;
  }
  return absl::OkStatus();
}

std::string Render(const v1::Capacity& capacity, bool with_source, absl::Time now) {
  std::string title = capacity.cluster().empty() ? "" : "cluster " + capacity.cluster();
  if (!capacity.namespace_().empty()) absl::StrAppend(&title, " in ", capacity.namespace_());
  if (with_source) absl::StrAppend(&title, title.empty() ? "source " : " of ", capacity.source());
  Table table({"ROLE", "ZONE", "DESIRED", "READY", "SIZE", "POOLS"});
  for (const v1::Capacity::Row& row : capacity.rows()) {
    table.Add({Printable(row.role()), row.zone().empty() ? "-" : Printable(row.zone()),
               absl::StrCat(row.desired()), absl::StrCat(row.ready()),
               Printable(absl::StrJoin(row.sizes(), "; ")),
               Printable(JoinNames({row.pools().begin(), row.pools().end()}))});
  }
  return absl::StrCat(Printable(title), title.empty() ? "" : ":\n",
                      capacity.rows().empty() ? "" : table.Render(),
                      RenderReasons(capacity.reasons(), "", now, Style::OfStandardOutput()));
}

absl::StatusOr<int> RunCapacity(const CapacityOptions& options) {
  v1::ListCapacityRequest request;
  RETURN_IF_ERROR(ParseExpectations(options, request));
  ASSIGN_OR_RETURN(*request.mutable_filter(),
                   ParsePoolFilter(options.filter, options.data.source()));
  request.mutable_filter()->set_cluster(options.cluster);
  request.mutable_filter()->set_role(options.role);
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.filter.namespaces));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client,
                   backend.Open({request.filter().namespace_()}));
  ASSIGN_OR_RETURN(const v1::ListCapacityResponse response,
                   FetchAllPages(*client, &Client::ListCapacity, request));
  const bool is_gate = !options.expect.empty();
  ASSIGN_OR_RETURN(const bool incomplete, WarnAboutMissingCoverage(*client, options.data.source(),
                                                                   /*needs_source=*/is_gate));

  v1::State worst = v1::READY;
  std::vector<std::string> blocks;
  for (const v1::Capacity& capacity : response.clusters()) {
    const bool with_source =
        response.clusters(0).source() != response.clusters().rbegin()->source();
    blocks.push_back(Render(capacity, with_source, FromProto(response.time())));
    for (const v1::Reason& reason : capacity.reasons()) worst = std::max(worst, reason.state());
  }
  Print(options.output.json() ? ToJson(response) + "\n" : absl::StrJoin(blocks, "\n"));
  if (blocks.empty()) PrintNotice("there are no pools to count");
  // With --expect, incomplete data must not pass.
  if (blocks.empty() ? is_gate || incomplete : is_gate && incomplete) return kExitCannotTell;
  return ExitCodeOf(worst);
}

}  // namespace

void AddCapacityCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "capacity", RunCapacity, "Count desired and ready machines by role and zone",
      "  rollcall capacity\n  rollcall capacity --expect worker=4 --expect infra=3");
  Section section(command);
  section
      .Add("--expect", &options.expect, "ROLE=N",
           "Exit 1 unless each cluster has exactly N machines with this role")
      .splits_at_commas = true;
  section.Add("--role", &options.role, "ROLE", "Only pools with this role");
  section.Add("--cluster", &options.cluster, "NAME", "Only this workload cluster");
  options.filter.AddTo(command);
  options.output.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
