#pragma once

#include <memory>
#include <optional>
#include <string>

#include "services/common/shutdown.h"
#include "services/server/grpc/server.h"

namespace rollcall {

class Notifier;
struct SharedStore;

class WebServer;

struct ServerConfig {
  std::string database;      // A SQLite file, or a PostgreSQL URL.
  std::string grants_file;   // Optional.
  std::string routes_file;   // Optional.
  std::string external_url;  // The dashboard's address in links. Optional.
  ServerOptions grpc;
  // Where to serve the dashboard, metrics and probes, with the same TLS and access settings.
  std::optional<Address> http;
  EngineOptions engine;
};

// What `rollcall serve` runs: a store, an engine, the gRPC server and the dashboard.
class RunningServer {
 public:
  // Loads the database and starts listening. Call it before the process starts any other thread,
  // since it takes over SIGTERM and SIGINT.
  static absl::StatusOr<std::unique_ptr<RunningServer>> Start(ServerConfig config,
                                                              const Providers& providers,
                                                              const Clock& clock);
  ~RunningServer();

  const Address& address() const { return grpc_->address(); }
  // Empty if there is no dashboard.
  std::string dashboard_url() const;

  // Blocks until SIGTERM or SIGINT. Fails earlier if this replica's state has diverged from the
  // database, in which case the process must be restarted.
  absl::Status Run();

 private:
  RunningServer();

  absl::Status StartService(SharedStore opened, ServerConfig& config, const Providers& providers,
                            const Clock& clock);

  absl::Status StartDashboard(const ServerOptions& options, const std::string& external_url);

  Shutdown shutdown_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<Notifier> notifier_;  // Null without a routes file.
  std::unique_ptr<Server> grpc_;
  std::unique_ptr<WebServer> dashboard_;
};

}  // namespace rollcall
