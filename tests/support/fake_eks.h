#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "services/providers/eks/client/poller.h"
#include "tests/support/fake_server.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A finished cluster on 1.32, as the API describes it.
struct EksCluster {
  static constexpr const char* kAccount = "111122223333";

  // It has the groups "web" and "batch", of two nodes each.
  explicit EksCluster(const std::string& name = "shop", const std::string& region = "eu-west-1",
                      const std::string& account = kAccount);

  json& AddGroup(const std::string& name);
  // Adds an update of `group`, or of the cluster if that is empty.
  json& AddUpdate(const std::string& group, const std::string& status, int minutes_ago,
                  const std::map<std::string, std::string>& params,
                  const std::string& type = "VersionUpdate");
  // The replies, one after another, as files have them.
  std::string AsFiles() const;

  json cluster;
  std::map<std::string, json> groups;
  std::map<std::string, std::deque<json>> updates;  // By group.
};

// Adds a ready Node of the group that `name` begins with.
json& AddEksNode(Snapshot& objects, const std::string& name, const std::string& minor = "1.32");

// A fake of the EKS API, of STS and of the local credential endpoints, on loopback. It verifies
// signatures and tokens, and splits short lists into pages. If the API's schema is available, a
// reply that violates it fails the test.
class FakeEks {
 public:
  static constexpr const char* kSecret = "dummy/secret+key";
  static constexpr const char* kIdentityToken = "dummy-identity-token";

  FakeEks();

  // Change these only between requests, or inside server.Change().
  std::deque<EksCluster> clusters = {EksCluster()};
  // Replies to send before the normal ones, by the end of "REGION PATH".
  std::map<std::string, std::deque<FakeServer::Reply>> faults;
  std::map<std::string, absl::Duration> latency;  // By region.
  // What DescribeClusterVersions lists, one to a page.
  std::vector<json> versions;
  int sessions_issued = 0;
  int sessions_expired = 0;  // This many of the first have expired.

  EksCluster& shop() { return clusters[0]; }
  static FakeServer::Reply Error(int status, const std::string& code,
                                 const std::string& message = "no");

  // A client with long-term keys.
  CloudApis Apis(const Clock& clock, const std::vector<std::string>& regions = {"eu-west-1"}) const;
  // For the binary. The first has no credentials, and the second has long-term keys.
  std::vector<std::string> Endpoints() const { return {"AWS_ENDPOINT_URL=" + server.url()}; }
  std::vector<std::string> Environment() const;
  int RequestsFor(const std::string& path_end) const;
  // Temporary keys for the fake's own account, in the form of a container endpoint.
  json IssueSession(const std::string& account = EksCluster::kAccount);

 private:
  struct Caller {
    std::string account;
    std::string region;
  };

  FakeServer::Reply Answer(FakeServer::Request request);
  FakeServer::Reply AnswerEks(const Caller& caller, FakeServer::Request& request);
  FakeServer::Reply AnswerSts(FakeServer::Request& request);
  FakeServer::Reply AnswerLocal(FakeServer::Request& request);
  // Returns an error reply, or one with status 200 after setting `caller`.
  FakeServer::Reply Authenticate(FakeServer::Request& request, const std::string& service,
                                 Caller& caller) const;
  FakeServer::Reply Validated(const json& body, const std::string& shape) const;
  FakeServer::Reply Page(const std::vector<std::string>& names, const std::string& key,
                         const std::string& shape, const std::string& token) const;

  json shapes_;

 public:
  FakeServer server;  // Last, so that it stops first.
};

}  // namespace rollcall::testing
