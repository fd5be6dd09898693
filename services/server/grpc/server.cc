#include "services/server/grpc/server.h"

#include <absl/synchronization/notification.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include "grpc/health/v1/health.pb.h"
#include "services/common/listener.h"
#include "services/common/status_macros.h"
#include "services/server/grpc/rpc.h"

namespace rollcall {
namespace {

// For the database, the TLS and grants files, and the HTTP port.
constexpr int kReservedDescriptors = 64;
// How soon a stream ends once its token is revoked.
constexpr absl::Duration kRevocationCheckInterval = absl::Milliseconds(250);

// Reports to gRPC's health service whether the store accepts writes.
struct HealthReporter {
  grpc::HealthCheckServiceInterface* health = nullptr;  // Null once the server is stopping.
  bool serving = true;

  bool Report(Engine& engine) {
    if (health == nullptr) return false;
    const bool healthy = engine.health().ok();
    if (std::exchange(serving, healthy) != healthy) health->SetServingStatus(healthy);
    return true;
  }
};

class GrpcServer final : public Server {
 public:
  GrpcServer(Service& service, const ServerOptions& options, std::unique_ptr<GrantStore> grants)
      : service_(service),
        options_(options),
        address_(options.address),
        authorizer_(std::move(grants), service.clock(), /*strict=*/!options.tls.ca.empty(),
                    options.max_requests_per_second),
        fleet_rpc_(NewFleetRpc(service, authorizer_, options.max_watches, stopping_)),
        collector_rpc_(NewCollectorRpc(service, authorizer_)),
        revocation_checker_([this] {
          authorizer_.EndRevokedCalls();
          if (authorizer_.ControlsAccess() && !std::exchange(has_access_control_, true))
            service_.Post([](Engine& engine) { engine.RequirePermissionToLink(); });
          return kRevocationCheckInterval;
        }) {}

  absl::Status Listen() {
    RETURN_IF_ERROR(CheckExposure(address_, options_, authorizer_.ControlsAccess()));
    ASSIGN_OR_RETURN(credentials_,
                     NewServerCredentials(options_.tls, options_.require_client_certificate));
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for reflection.

    ASSIGN_OR_RETURN(listener_, Listener::Bind(address_, "--listen"));
    address_ = listener_->address();
    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION,
                               0);  // See ParseRequest().
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1'000);
    builder.SetMaxReceiveMessageSize(static_cast<int>(kSyncLimits.max_bytes));
    builder.RegisterService(fleet_rpc_.get());
    builder.RegisterService(collector_rpc_.get());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("cannot start the gRPC server");
    listener_->Start(kReservedDescriptors, [this](int socket) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection{
          .fd = socket};
      acceptor_->HandleNewConnection(&connection);
    });
    health_->health = server_->GetHealthCheckService();
    for (const char* name : {"rollcall.v1.FleetService", "rollcall.v1.CollectorService"}) {
      health_->health->SetServingStatus(name, true);
    }
    service_.Observe([health = health_](Engine& engine) { return health->Report(engine); });
    return absl::OkStatus();
  }

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    listener_.reset();
    absl::Notification closed;
    service_.Post([this, &closed](Engine& engine) {
      std::exchange(health_->health, nullptr)->Shutdown();
      *stopping_ = true;
      engine.Step();  // Stores and acknowledges what has arrived.
      engine.collectors().CloseAll(StoppingError());
      engine.waits().EndAll(StoppingError());
      closed.Notify();
    });
    closed.WaitForNotification();
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

  const Address& address() const override { return address_; }
  Authorizer& authorizer() override { return authorizer_; }

 private:
  Service& service_;
  ServerOptions options_;
  Address address_;
  Authorizer authorizer_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::shared_ptr<HealthReporter> health_ = std::make_shared<HealthReporter>();
  std::shared_ptr<bool> stopping_ = std::make_shared<bool>(false);
  std::unique_ptr<grpc::Service> fleet_rpc_;
  std::unique_ptr<grpc::Service> collector_rpc_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<Listener> listener_;
  bool has_access_control_ = false;  // Used only by `revocation_checker_`.
  EventLoop revocation_checker_;
};

}  // namespace

absl::Status CheckExposure(const Address& address, const ServerOptions& options,
                           bool has_access_control) {
  if (!IsLoopback(address.host) && !has_access_control && !options.insecure) {
    return InvalidArgument("cannot listen on ", address.ToString(),
                           " without authentication; run 'rollcall token create' first, give "
                           "--grants or --client-ca, or pass --insecure");
  }
  if (!IsLoopback(address.host) && (!has_access_control || options.tls.certificate.empty()))
    spdlog::warn("listening on a non-loopback address without {}",
                 has_access_control ? "TLS" : "authentication");
  return absl::OkStatus();
}

absl::Status CheckServerOptions(const ServerOptions& options) {
  RETURN_IF_ERROR(NewServerCredentials(options.tls, options.require_client_certificate).status());
  if (IsLoopback(options.address.host) || options.insecure || !options.tls.certificate.empty())
    return absl::OkStatus();
  return InvalidArgument(
      "cannot listen on ", options.address.ToString(),
      " without TLS and authentication; give --tls-cert and --tls-key, use a loopback "
      "address, or pass --insecure");
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Service& service,
                                                      const ServerOptions& options,
                                                      std::unique_ptr<GrantStore> grants) {
  RETURN_IF_ERROR(CheckServerOptions(options));
  if (grants == nullptr && !options.tls.ca.empty())
    return InvalidArgument("client certificates need grants");
  auto server = std::make_unique<GrpcServer>(service, options, std::move(grants));
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace rollcall
