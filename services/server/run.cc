#include "services/server/run.h"

#include <csignal>

#include <spdlog/spdlog.h>

#include "services/common/listener.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/server/auth/grants_file.h"
#include "services/server/dashboard/handler.h"
#include "services/server/notify/notifier.h"
#include "storage/database.h"

namespace rollcall {
namespace {

absl::StatusOr<std::unique_ptr<GrantStore>> OpenAllGrants(const ServerConfig& config,
                                                          const Clock& clock) {
  ASSIGN_OR_RETURN(std::unique_ptr<GrantStore> grants,
                   OpenGrants(config.database, /*create=*/false));
  if (config.grants_file.empty()) return grants;
  return WithGrantsFile(std::move(grants), config.grants_file, clock);
}

absl::StatusOr<std::unique_ptr<Notifier>> StartNotifier(Service& service,
                                                        const ServerConfig& config,
                                                        const std::vector<Route>& routes) {
  ASSIGN_OR_RETURN(std::unique_ptr<RouteStore> store, OpenRoutes(config.database));
  // A SQLite file has one service, which need not wait for its own lease after a crash.
  const std::string holder = IsPostgresUrl(config.database) ? RandomId() : "service";
  return std::make_unique<Notifier>(
      service, std::move(store), Notifier::Options{config.routes_file, config.external_url, holder},
      routes);
}

}  // namespace

RunningServer::RunningServer() = default;
RunningServer::~RunningServer() = default;

absl::StatusOr<std::unique_ptr<RunningServer>> RunningServer::Start(ServerConfig config,
                                                                    const Providers& providers,
                                                                    const Clock& clock) {
  std::unique_ptr<RunningServer> server(new RunningServer());
  std::signal(SIGXFSZ, SIG_IGN);  // A write past the file size limit then fails like any other.
  RaiseDescriptorLimit();
  // Checked first, so that a mistake in them does not create a database.
  ServerOptions http = config.grpc;
  http.address = config.http.value_or(http.address);
  RETURN_IF_ERROR(CheckServerOptions(config.grpc));
  RETURN_IF_ERROR(CheckServerOptions(http));
  ASSIGN_OR_RETURN(config.external_url, ParseExternalUrl(config.external_url));
  ASSIGN_OR_RETURN(const std::vector<Route> routes, config.routes_file.empty()
                                                        ? std::vector<Route>()
                                                        : ReadRoutes(config.routes_file));

  ASSIGN_OR_RETURN(SharedStore store, OpenStore(config.database));
  ASSIGN_OR_RETURN(std::unique_ptr<GrantStore> grants, OpenAllGrants(config, clock));
  // Known before the first verdict, so that a restart neither drops a link nor makes one.
  ASSIGN_OR_RETURN(const std::vector<Grant> existing, grants->List());
  config.engine.links.needs_permission = !existing.empty() || !config.grpc.tls.ca.empty();

  RETURN_IF_ERROR(server->StartService(std::move(store), config, providers, clock));
  if (!config.routes_file.empty()) {
    ASSIGN_OR_RETURN(server->notifier_, StartNotifier(*server->service_, config, routes));
  }
  ASSIGN_OR_RETURN(server->grpc_, Server::Start(*server->service_, config.grpc, std::move(grants)));
  if (config.http) RETURN_IF_ERROR(server->StartDashboard(http, config.external_url));
  return server;
}

absl::Status RunningServer::StartService(SharedStore opened, ServerConfig& config,
                                         const Providers& providers, const Clock& clock) {
  if (opened.replication != nullptr) config.engine.replication = opened.replication;
  config.engine.max_load_time = absl::Milliseconds(250);
  absl::StatusOr<std::unique_ptr<Service>> service =
      Service::Start(std::move(opened.store), providers, clock, std::move(config.engine));
  if (service.ok()) {
    service_ = *std::move(service);
    return absl::OkStatus();
  }
  const absl::Status& error = service.status();
  const char* advice =
      absl::IsDataLoss(error)
          ? "; run 'rollcall db check', and restore it from a backup if it is damaged"
          : "";
  return {error.code(), absl::StrCat("cannot load the database ", NameOfDatabase(config.database),
                                     ": ", error.message(), advice)};
}

absl::Status RunningServer::StartDashboard(const ServerOptions& options,
                                           const std::string& external_url) {
  RETURN_IF_ERROR(CheckExposure(options.address, options, grpc_->authorizer().ControlsAccess()));
  const DashboardHandler handler(
      *service_, grpc_->authorizer(),
      {IsLoopback(options.address.host), options.require_client_certificate, external_url,
       notifier_.get()});
  ASSIGN_OR_RETURN(dashboard_, WebServer::Start(options.address, options.tls,
                                                [handler](const WebRequest& request) {
                                                  return handler.Handle(request);
                                                }));
  return absl::OkStatus();
}

std::string RunningServer::dashboard_url() const {
  return dashboard_ != nullptr ? dashboard_->url() : "";
}

absl::Status RunningServer::Run() {
  service_->Observe([](Engine& engine) {
    if (!engine.divergence().ok()) Shutdown::Request();
    return engine.divergence().ok();
  });
  shutdown_.Await();
  spdlog::info("stopping");
  return Annotate("this replica must be started again",
                  service_->PostAndWait([](Engine& engine) { return engine.divergence(); }));
}

}  // namespace rollcall
