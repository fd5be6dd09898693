#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "services/collector/feed.h"
#include "services/providers/gke/client/poller.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/environment.h"
#include "tests/support/fake_server.h"

namespace rollcall::testing {

// Project "shop", with cluster "edge" in europe-west1 and its pools "web" and "batch", all at the
// same version.
struct GkeProject {
  static constexpr const char* kOld = "1.31.4-gke.100";
  static constexpr const char* kNew = "1.32.1-gke.200";
  static constexpr const char* kClusterName = "projects/shop/locations/europe-west1/clusters/edge";

  GkeProject();

  json& cluster() { return clusters["clusters"][0]; }
  json& web() { return cluster()["nodePools"][0]; }
  json& batch() { return cluster()["nodePools"][1]; }
  json& policy() { return cluster()["maintenancePolicy"]["window"]; }

  // Upgrades the control plane and "batch", leaving "web" behind.
  void LeaveWebBehind(const std::string& version = kNew);
  // Adds an operation on `pool`, or on the cluster if `pool` is empty.
  json& AddOperation(const std::string& type, const std::string& pool,
                     const std::string& status = "DONE", int minutes_ago = 30);
  void Exclude(const std::string& name, const std::string& start, const std::string& end,
               const std::string& scope = "");
  // Sets an eight-hour maintenance window from 22:00 on Saturdays and Sundays.
  void OpenOnWeekendNights();

  json clusters;
  json operations;
  json cluster_info = json::object();
  json pool_info = json::object();
};

json GkeNode(const std::string& name, const std::string& pool, const std::string& version);

// A feed that polls only for confirmation rounds.
absl::StatusOr<std::unique_ptr<Feed>> NewGkeFeed(const gke::PollerOptions& options,
                                                 const Clock& clock);

// A fake of the GKE API, Google's token endpoint and a metadata server, on loopback. It verifies
// bearer tokens and JWT signatures. If the API's schema is available, a reply that violates it
// fails the test.
class FakeGke {
 public:
  FakeGke();
  ~FakeGke();

  // Change these only between requests, or inside server.Change().
  GkeProject project;
  // Replies to send before the normal ones, by path suffix.
  std::map<std::string, std::deque<FakeServer::Reply>> faults;
  int tokens_issued = 0;  // Only the latest is accepted.
  json last_claims;

  static FakeServer::Reply Error(int status, const std::string& message);

  // Write credential files that point to this server, and return their paths.
  std::string ServiceAccountFile();
  std::string UserFile() const;
  // For a client of this server.
  gke::PollerOptions Options() const;
  int RequestsFor(const std::string& path_end) const;

  Scratch scratch;

 private:
  FakeServer::Reply Answer(FakeServer::Request request);
  FakeServer::Reply IssueToken(FakeServer::Request& request);
  FakeServer::Reply ValidatedReply(const json& body, const std::string& schema) const;

  struct Key;
  std::unique_ptr<Key> key_;
  json schemas_;

 public:
  FakeServer server;  // Last, so that it stops first.
};

}  // namespace rollcall::testing
