#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "clients/cli/signals.h"
#include "services/collector/feeds/gke_feed.h"
#include "services/common/status_macros.h"
#include "services/server/server.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall::cli {
namespace {

absl::StatusOr<NodeLinks> ParseLinks(const std::vector<std::string>& words) {
  NodeLinks links;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> link = absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (!CheckSourceName(link.first).ok() || !IsGkeClusterName(link.second)) {
      return Invalid("--link takes SOURCE=projects/PROJECT/locations/LOCATION/clusters/NAME, not '",
                     word, "'");
    }
    if (!links.emplace(link.second, link.first).second)
      return Invalid(link.second, " is linked twice; drop one --link");
  }
  return links;
}

}  // namespace

absl::StatusOr<int> RunServe(const Flags& flags) {
  Shutdown shutdown;
  ASSIGN_OR_RETURN(const Address address, Address::Parse(flags.listen));
  RETURN_IF_ERROR(CheckListenAddress(address));
  ASSIGN_OR_RETURN(NodeLinks links, ParseLinks(flags.links));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(flags.database));
  const absl::StatusOr<std::unique_ptr<Service>> service = Service::Start(
      std::move(store), BuiltinProviders(), RealClock(), {.links = std::move(links)});
  if (!service.ok())
    return Invalid("cannot load the database ", flags.database, ": ", service.status().message());
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(**service, address));

  // On standard output, since a script that asked for port 0 needs it.
  Print(absl::StrCat("listening on ", server->address().ToString(), "\n"));
  shutdown.Await();
  spdlog::info("stopping");
  return 0;
}

}  // namespace rollcall::cli
