#include <absl/algorithm/container.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/exit_codes.h"
#include "clients/cli/flags/data_flags.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/server/notify/messages.h"
#include "services/server/notify/receiver.h"

namespace rollcall::cli {
namespace {

struct TestOptions {
  std::string routes_file;
  std::string external_url;
  std::vector<std::string> names;
};

absl::StatusOr<int> RunTest(const TestOptions& options) {
  ASSIGN_OR_RETURN(const std::string external_url, ParseExternalUrl(options.external_url));
  ASSIGN_OR_RETURN(std::vector<Route> routes, ReadRoutes(options.routes_file));
  if (routes.empty()) return InvalidArgument(options.routes_file, " has no routes; add one");
  std::vector<std::string> known;
  known.reserve(routes.size());
  for (const Route& route : routes) known.push_back(route.name);
  for (const std::string& name : options.names) {
    if (!absl::c_linear_search(known, name))
      return InvalidArgument("there is no such route; the file has ", JoinNames(known));
  }

  int exit_code = 0;
  for (const Route& route : routes) {
    if (!options.names.empty() && !absl::c_linear_search(options.names, route.name)) continue;
    const absl::Time now = RealClock().Now();
    HttpClient http;
    const absl::Status status =
        Deliver(route, {SampleMessage(external_url, now)}, now, http).status;
    Print(absl::StrCat(route.name, ": ", status.ok() ? "delivered" : Printable(status.message()),
                       "\n"));
    if (!status.ok()) exit_code = kExitCannotTell;
  }
  return exit_code;
}

}  // namespace

void AddNotifyCommand(Command& program) {
  Command& notify =
      program.subcommands.emplace_back(Command{"notify", "Try out notification routes"});
  const auto [command, options] =
      AddCommand(notify, "test", RunTest, "Send a sample notification to each route of a file",
                 "  rollcall notify test oncall --notify routes.yaml");
  Section section(command);
  section.Operand("ROUTE", &options.names, "Only these routes");
  Option& file = AddNotify(section, options.routes_file, options.external_url);
  file.required = file.is_setting = true;
}

}  // namespace rollcall::cli
