#include <spdlog/spdlog.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "clients/cli/signals.h"
#include "services/common/status_macros.h"
#include "services/server/server.h"
#include "storage/sqlite/sqlite_store.h"

namespace rollcall::cli {

absl::StatusOr<int> RunServe(const Flags& flags) {
  Shutdown shutdown;
  ASSIGN_OR_RETURN(const Address address, Address::Parse(flags.listen));
  RETURN_IF_ERROR(CheckListenAddress(address));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(flags.database));
  const absl::StatusOr<std::unique_ptr<Service>> service =
      Service::Start(std::move(store), BuiltinProviders(), RealClock());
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
