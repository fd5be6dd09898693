#include <csignal>

#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "services/collector/polling/polling_feed.h"
#include "services/common/shutdown.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/server/auth/grants_file.h"
#include "services/server/dashboard/handler.h"
#include "services/server/grpc/server.h"
#include "storage/database.h"

namespace rollcall::cli {
namespace {

absl::StatusOr<NodeLinks> ParseLinks(const std::vector<std::string>& words) {
  NodeLinks links;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> link = absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (!CheckSourceName(link.first).ok() || !IsGkeClusterName(link.second)) {
      return InvalidArgument(
          "--link takes SOURCE=projects/PROJECT/locations/LOCATION/clusters/NAME, not '", word,
          "'");
    }
    if (!links.emplace(link.second, link.first).second)
      return InvalidArgument(link.second, " is linked twice; drop one --link");
  }
  return links;
}

absl::StatusOr<EngineOptions> EngineOptionsOf(const Flags& flags) {
  EngineOptions options;
  ASSIGN_OR_RETURN(options.links, ParseLinks(flags.links));
  const absl::StatusOr<absl::Duration> retention = ParseDuration(flags.retention);
  RETURN_IF_ERROR(Annotate("--retention", retention.status()));
  if (*retention < absl::Seconds(1))
    return InvalidArgument("--retention must be at least 1s; to keep everything, give 36500d");
  options.retention = *retention;
  if (flags.max_sources > 0) options.max_sources = flags.max_sources;
  if (flags.max_waits > 0) options.max_waits = flags.max_waits;
  return options;
}

}  // namespace

absl::StatusOr<int> RunServe(const Flags& flags) {
  Shutdown shutdown;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the file's size is a full disk like any other.
  ServerOptions serving{.tls = {flags.tls_certificate, flags.tls_key, flags.client_ca},
                        .require_client_certificate = flags.require_client_certificate,
                        .insecure = flags.insecure};
  ASSIGN_OR_RETURN(serving.address, Address::Parse(flags.listen));
  RETURN_IF_ERROR(CheckServerOptions(serving));
  ServerOptions web = serving;
  if (!flags.http.empty()) {
    ASSIGN_OR_RETURN(web.address, Address::Parse(flags.http));
    RETURN_IF_ERROR(CheckServerOptions(web));
  }
  ASSIGN_OR_RETURN(EngineOptions options, EngineOptionsOf(flags));
  ASSIGN_OR_RETURN(SharedStore opened, AsInputError(OpenStore(flags.database)));
  if (opened.replication != nullptr) options.replication = opened.replication;
  const absl::StatusOr<std::unique_ptr<Service>> service =
      Service::Start(std::move(opened.store), BuiltinProviders(), RealClock(), std::move(options));
  if (absl::IsUnavailable(service.status()) && IsPostgresUrl(flags.database))
    return Annotate("cannot load the database " + NameOfDatabase(flags.database), service.status());
  if (!service.ok())
    return InvalidArgument(
        "cannot load the database ", NameOfDatabase(flags.database), ": ",
        service.status().message(),
        "; run 'rollcall db check', and restore it from a backup if it is damaged");
  ASSIGN_OR_RETURN(std::unique_ptr<GrantStore> grants,
                   AsInputError(OpenGrants(flags.database, /*create=*/false)));
  if (!flags.grants.empty()) {
    ASSIGN_OR_RETURN(grants, WithGrantsFile(std::move(grants), flags.grants, RealClock()));
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server,
                   Server::Start(**service, serving, std::move(grants)));

  const DashboardHandler site(**service, server->authorizer(),
                              {IsLoopback(web.address.host), web.require_client_certificate});
  std::unique_ptr<WebServer> dashboard;
  if (!flags.http.empty()) {
    RETURN_IF_ERROR(CheckExposure(web.address, web, server->authorizer().ControlsAccess()));
    ASSIGN_OR_RETURN(dashboard,
                     WebServer::Start(web.address, web.tls, [&site](const WebRequest& request) {
                       return site.Answer(request);
                     }));
  }

  // On standard output, since a script that asked for port 0 needs them.
  Print(absl::StrCat("listening on ", server->address().ToString(), "\n",
                     dashboard != nullptr ? "dashboard at " + dashboard->url() + "\n" : ""));
  (*service)->Observe([](Engine& engine) {
    if (!engine.divergence().ok()) Shutdown::Request();
    return engine.divergence().ok();
  });
  shutdown.Await();
  spdlog::info("stopping");
  RETURN_IF_ERROR(Annotate("this replica must be started again",
                           (*service)->Ask([](Engine& engine) { return engine.divergence(); })));
  return 0;
}

}  // namespace rollcall::cli
