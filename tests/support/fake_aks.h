#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "services/providers/aks/client/poller.h"
#include "tests/support/fake_server.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A finished cluster on 1.32.6 in subscription "sub", as the API sends it. Its pools are "system"
// and "apps", of two nodes each.
json AksCluster(const std::string& name = "atlas", const std::string& resource_group = "Shop-RG");

// Adds a ready Node of "atlas", in the pool that `name` begins with.
json& AddAksNode(Snapshot& objects, const std::string& name, const std::string& version = "1.32.6");

// A fake of Azure Resource Manager, Entra and a metadata server, on loopback. It verifies tokens,
// and has one cluster on each page, with an empty page at the end.
class FakeAks {
 public:
  static constexpr const char* kImage = "AKSUbuntu-2204gen2containerd-202601.07.0";
  static constexpr const char* kSecret = "dummy&secret";

  FakeAks();

  // Change these only between requests, or inside server.Change().
  std::deque<json> clusters = {AksCluster()};
  json schedules = json::array();
  // Replies to send before the normal ones, by the end of the path.
  std::map<std::string, std::deque<FakeServer::Reply>> faults;
  int tokens_issued = 0;  // Only the latest is accepted.

  json& atlas() { return clusters[0]["properties"]; }
  json& system() { return atlas()["agentPoolProfiles"][0]; }
  json& apps() { return atlas()["agentPoolProfiles"][1]; }
  // Sets the window for automatic upgrades of "atlas".
  void SetWindow(const json& window, const std::string& name = "aksManagedAutoUpgradeSchedule");
  static FakeServer::Reply Error(int status, const std::string& code);

  // A client with a secret.
  CloudApis Apis(const Clock& clock, const std::string& subscription = "sub") const;
  // For the binary. `proof` is the variable with a secret or a token file.
  std::string Flags(const std::string& scope = "sub") const {
    return " --aks " + scope + " --aks-endpoint " + server.url();
  }
  std::vector<std::string> Environment(const std::string& proof) const;
  int RequestsFor(const std::string& path_end) const;

 private:
  FakeServer::Reply Answer(FakeServer::Request request);
  FakeServer::Reply IssueToken(FakeServer::Request& request);

 public:
  FakeServer server;  // Last, so that it stops first.
};

}  // namespace rollcall::testing
