#include "clients/cli/output/waits.h"

#include <absl/strings/str_join.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/csv.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct WaitsOptions {
  PeriodFlags period;
  int limit = 0;  // 0 means the command's default.
  OutputFlags output;
  TargetFlags targets;
  DataFlags data;
};

absl::StatusOr<int> RunWaits(const WaitsOptions& options) {
  v1::ListWaitsRequest request;
  ASSIGN_OR_RETURN(*request.mutable_target(), ParseSingleTarget(options.targets, options.data));
  RETURN_IF_ERROR(SetPeriod(options.period, options.data, request));
  const bool csv = options.output.format == "csv";
  const int default_limit = csv ? INT_MAX : (request.has_since() ? 100 : 20);
  const int limit = options.limit > 0 ? options.limit : default_limit;
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(const v1::ListWaitsResponse response,
                   FetchUpTo(*client, &Client::ListWaits, request, limit,
                             [](const auto& all) { return all.waits_size(); }));
  if (request.has_until() && !response.waits().empty() &&
      absl::ToUnixMillis(FromProto(response.waits(0).end_time())) >=
          absl::ToUnixMillis(FromProto(request.until())))
    return absl::UnimplementedError("the service is too old for --until; upgrade it");

  if (options.output.json()) {
    PrintJson(response);
  } else if (csv) {
    Print(WaitsAsCsv(response));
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
  options.period.AddTo(command);
  AddLimit(command, options.limit);
  options.output.AddTo(command, {"csv"});
  options.targets.AddTo(command);
  options.data.AddService(command);
}

}  // namespace rollcall::cli
