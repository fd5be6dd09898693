#pragma once

#include <functional>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "rollcall/v1/clusters.pb.h"
#include "rollcall/v1/fleet.pb.h"
#include "rollcall/v1/past.pb.h"
#include "rollcall/v1/report.pb.h"

namespace rollcall {

// A blocking client for FleetService. Not thread-safe. Errors carry the API's status codes.
class Client {
 public:
  using Progress = std::function<void(const v1::WaitForReadyResponse&)>;

  virtual ~Client() = default;

  // Calls `progress` with each change, and returns the last message, which contains the outcome. A
  // wait that ends without becoming ready is not an error: only `state() == READY` means ready.
  virtual absl::StatusOr<v1::WaitForReadyResponse> WaitForReady(
      const v1::WaitForReadyRequest& request, const Progress& progress) = 0;

  virtual absl::StatusOr<v1::GetVerdictResponse> GetVerdict(
      const v1::GetVerdictRequest& request) = 0;
  virtual absl::StatusOr<v1::ListPoolsResponse> ListPools(const v1::ListPoolsRequest& request) = 0;
  virtual absl::StatusOr<v1::ListLagResponse> ListLag(const v1::ListLagRequest& request) = 0;
  virtual absl::StatusOr<v1::ListCapacityResponse> ListCapacity(
      const v1::ListCapacityRequest& request) = 0;
  virtual absl::StatusOr<v1::ListHistoryResponse> ListHistory(
      const v1::ListHistoryRequest& request) = 0;
  virtual absl::StatusOr<v1::ListSourcesResponse> ListSources(
      const v1::ListSourcesRequest& request) = 0;
  virtual absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
      const v1::ListRolloutsRequest& request) = 0;
  virtual absl::StatusOr<v1::GetTimelineResponse> GetTimeline(
      const v1::GetTimelineRequest& request) = 0;
  virtual absl::StatusOr<v1::ListWaitsResponse> ListWaits(const v1::ListWaitsRequest& /*request*/) {
    return absl::UnimplementedError("only a service stores waits");
  }
  virtual absl::Status ForgetSource(const std::string& /*name*/) {
    return absl::UnimplementedError("only a service stores sources");
  }
  virtual absl::Status RenameSource(const std::string& /*name*/, const std::string& /*new_name*/) {
    return absl::UnimplementedError("only a service stores sources");
  }

  // Only `state() == READY` means that nothing blocks a rollout.
  virtual absl::StatusOr<v1::PreflightResponse> Preflight(const v1::PreflightRequest& /*request*/) {
    return absl::UnimplementedError("this client has no preflight check");
  }

  virtual absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
      const v1::ListFleetClustersRequest& /*request*/) {
    return absl::UnimplementedError("this client does not list fleet clusters");
  }
  virtual absl::StatusOr<v1::GetReportResponse> GetReport(const v1::GetReportRequest& /*request*/) {
    return absl::UnimplementedError("this client has no history to report on");
  }
};

// Files are reread for each connection, so they can be replaced at any time.
struct ClientOptions {
  enum class Transport {
    kAutomatic,  // TLS, unless the address is loopback and no TLS option is set.
    kTls,
    kPlaintext,
  };

  // HOST:PORT, or a comma-separated list. These addresses, and all the addresses that a name
  // resolves to, are treated as replicas of one service: a call that fails on one is retried on the
  // next.
  std::string server;
  Transport transport = Transport::kAutomatic;
  std::string ca_file;      // Empty means the system's CAs.
  std::string server_name;  // The name to verify in the server certificate, if not the host.
  std::string certificate_file;
  std::string key_file;
  std::string token;
  std::string token_file;  // Takes precedence over `token`.
};

// Returns a client of a running service, which connects on first use. While the service is
// unreachable, WaitForReady reports UNKNOWN and retries about every 2 seconds until its timeout.
// The other calls fail with UNAVAILABLE.
absl::StatusOr<std::unique_ptr<Client>> Connect(const ClientOptions& options);

}  // namespace rollcall
