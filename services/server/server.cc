#include "services/server/server.h"

#include <absl/synchronization/notification.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "grpc/health/v1/health.pb.h"
#include "services/common/status_macros.h"
#include "services/server/rpc.h"

namespace rollcall {
namespace {

constexpr int kLargestMessage = 64 << 20;

// Tells gRPC's health service whether the store takes writes.
struct HealthReporter {
  grpc::HealthCheckServiceInterface* health = nullptr;  // Null once the server is stopping.
  bool serving = true;

  bool Report(Engine& engine) {
    if (health == nullptr) return false;
    const bool healthy = engine.collectors().health().ok();
    if (std::exchange(serving, healthy) != healthy) health->SetServingStatus(healthy);
    return true;
  }
};

class GrpcServer final : public Server {
 public:
  GrpcServer(Service& service, Address address)
      : service_(service),
        address_(std::move(address)),
        fleet_rpc_(NewFleetRpc(service, stopping_)),
        collector_rpc_(NewCollectorRpc(service)) {}

  absl::Status Listen() {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for reflection.

    grpc::ServerBuilder builder;
    const std::string wanted = address_.ToString();
    builder.AddListeningPort(wanted, grpc::InsecureServerCredentials(), &address_.port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    builder.SetMaxReceiveMessageSize(kLargestMessage);
    builder.RegisterService(fleet_rpc_.get());
    builder.RegisterService(collector_rpc_.get());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return Invalid("cannot listen on ", wanted,
                     "; is the port in use? Choose another with --listen");
    }
    health_->health = server_->GetHealthCheckService();
    for (const char* name : {"rollcall.v1.FleetService", "rollcall.v1.CollectorService"}) {
      health_->health->SetServingStatus(name, true);
    }
    service_.Observe([health = health_](Engine& engine) { return health->Report(engine); });
    return absl::OkStatus();
  }

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    absl::Notification closed;
    service_.Post([this, &closed](Engine& engine) {
      std::exchange(health_->health, nullptr)->Shutdown();
      *stopping_ = true;
      engine.Step();  // Stores and acknowledges what has arrived.
      engine.collectors().CloseAll(Stopping());
      engine.waits().EndAll(Stopping());
      closed.Notify();
    });
    closed.WaitForNotification();
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

  const Address& address() const override { return address_; }

 private:
  Service& service_;
  Address address_;
  std::shared_ptr<HealthReporter> health_ = std::make_shared<HealthReporter>();
  std::shared_ptr<bool> stopping_ = std::make_shared<bool>(false);
  std::unique_ptr<grpc::Service> fleet_rpc_;
  std::unique_ptr<grpc::Service> collector_rpc_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::Status CheckListenAddress(const Address& address) {
  if (IsLoopback(address.host)) return absl::OkStatus();
  return Invalid("cannot listen on ", address.ToString(),
                 ": the service has no access control, so it serves loopback alone; use 127.0.0.1");
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Service& service, const Address& address) {
  RETURN_IF_ERROR(CheckListenAddress(address));
  auto server = std::make_unique<GrpcServer>(service, address);
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace rollcall
