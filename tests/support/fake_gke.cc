#include "tests/support/fake_gke.h"

#include <absl/algorithm/container.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "services/collector/polling/polling_feed.h"
#include "services/common/status_macros.h"

namespace rollcall::testing {
namespace {

constexpr const char* kLinks = "https://container.googleapis.com/v1/";

void CheckAgainstSchema(const json& schemas, const json& type, const json& value,
                        const std::string& path) {
  if (type.contains("$ref"))
    return CheckAgainstSchema(schemas, schemas.at(type["$ref"].get<std::string>()), value, path);
  const std::string expected = type.at("type");
  const std::string actual =
      value.is_number() && expected == "integer" ? "integer" : value.type_name();
  ASSERT_TRUE(expected == "any" || expected == actual) << path << " is " << value;
  if (type.contains("enum")) {
    EXPECT_TRUE(absl::c_linear_search(type["enum"], value)) << path << " is " << value;
  }
  if (expected != "object" && expected != "array") return;
  for (const auto& item : value.items()) {
    const json* inner = expected == "array" ? &type["items"] : nullptr;
    if (type.contains("additionalProperties")) inner = &type["additionalProperties"];
    if (type.contains("properties") && type["properties"].contains(item.key()))
      inner = &type["properties"][item.key()];
    ASSERT_NE(inner, nullptr) << path << " has no field " << item.key();
    CheckAgainstSchema(schemas, *inner, item.value(), path + "." + item.key());
  }
}

std::string FromBase64Url(const std::string& text) {
  std::string bytes;
  absl::WebSafeBase64Unescape(text, &bytes);
  return bytes;
}

}  // namespace

GkeProject::GkeProject() : operations({{"operations", json::array()}}) {
  const std::string link = std::string(kLinks) + kClusterName;
  cluster() = {{"name", "edge"},
               {"location", "europe-west1"},
               {"selfLink", link},
               {"status", "RUNNING"},
               {"createTime", "2024-01-01T00:00:00+00:00"},
               {"currentMasterVersion", kOld},
               {"currentNodeVersion", kOld},
               {"masterAuth", {{"clientKey", "hunter2"}}},
               {"autopilot", json::object()}};
  for (const std::string name : {"web", "batch"}) {
    cluster()["nodePools"].push_back({{"name", name},
                                      {"selfLink", link + "/nodePools/" + name},
                                      {"status", "RUNNING"},
                                      {"version", kOld},
                                      {"management", {{"autoUpgrade", true}}},
                                      {"config", {{"metadata", {{"startup", "hunter2"}}}}}});
  }
}

void GkeProject::LeaveWebBehind(const std::string& version) {
  cluster()["currentMasterVersion"] = batch()["version"] = version;
}

json& GkeProject::AddOperation(const std::string& type, const std::string& pool,
                               const std::string& status, int minutes_ago) {
  json& list = operations["operations"];
  json& operation = list.emplace_back(
      json{{"name", "operation-" + std::to_string(list.size())},
           {"operationType", type},
           {"status", status},
           {"zone", "europe-west1"},
           {"startTime", MinutesAgo(minutes_ago)},
           {"targetLink", std::string(kLinks) + "projects/123456/zones/europe-west1/clusters/edge" +
                              (pool.empty() ? "" : "/nodePools/" + pool)}});
  if (status == "DONE") operation["endTime"] = MinutesAgo(minutes_ago - 10);
  return operation;
}

void GkeProject::Exclude(const std::string& name, const std::string& start, const std::string& end,
                         const std::string& scope) {
  json& exclusion =
      policy()["maintenanceExclusions"][name] = {{"startTime", start}, {"endTime", end}};
  if (!scope.empty()) exclusion["maintenanceExclusionOptions"]["scope"] = scope;
}

void GkeProject::OpenOnWeekendNights() {
  policy()["recurringWindow"] = {
      {"recurrence", "FREQ=WEEKLY;BYDAY=SA,SU"},
      {"window", {{"startTime", "2024-01-06T22:00:00Z"}, {"endTime", "2024-01-07T06:00:00Z"}}}};
}

json GkeNode(const std::string& name, const std::string& pool, const std::string& version) {
  return {{"apiVersion", "v1"},
          {"kind", "Node"},
          {"metadata", {{"name", name}, {"labels", {{"cloud.google.com/gke-nodepool", pool}}}}},
          {"status",
           {{"nodeInfo", {{"kubeletVersion", "v" + version}}},
            {"conditions", json::array({{{"type", "Ready"}, {"status", "True"}}})}}}};
}

struct FakeGke::Key {
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> rsa{EVP_RSA_gen(2048), EVP_PKEY_free};

  std::string Pem() const {
    const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PrivateKey(out.get(), rsa.get(), nullptr, nullptr, 0, nullptr, nullptr);
    char* data = nullptr;
    const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &data));
    return {data, size};
  }
  bool Signed(const std::string& text, const std::string& signature) const {
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                          EVP_MD_CTX_free);
    const auto bytes = [](const std::string& s) {
      return reinterpret_cast<const unsigned char*>(s.data());
    };
    return EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, rsa.get()) == 1 &&
           EVP_DigestVerify(context.get(), bytes(signature), signature.size(), bytes(text),
                            text.size()) == 1;
  }
};

FakeGke::FakeGke()
    : server([this](const FakeServer::Request& request) { return Answer(request); }) {
  if (const std::string path = UpstreamPath("gke/container.v1.json"); !path.empty())
    schemas_ = json::parse(ReadFile(path))["schemas"];
}

FakeGke::~FakeGke() = default;

FakeServer::Reply FakeGke::Error(int status, const std::string& message) {
  return {status, json{{"error", {{"code", status}, {"message", message}}}}.dump()};
}

std::string FakeGke::ServiceAccountFile() {
  key_ = std::make_unique<Key>();
  return scratch.Write("key.json", json{{"type", "service_account"},
                                        {"client_email", "rollcall@shop.test"},
                                        {"private_key_id", "k1"},
                                        {"private_key", key_->Pem()},
                                        {"token_uri", server.url() + "/token"}}
                                       .dump());
}

std::string FakeGke::UserFile() const {
  return scratch.Write("user.json", json{{"type", "authorized_user"},
                                         {"client_id", "id"},
                                         {"client_secret", "s&cret"},
                                         {"refresh_token", "1//r"},
                                         {"quota_project_id", "billing"},
                                         {"token_uri", server.url() + "/token"}}
                                        .dump());
}

absl::StatusOr<std::unique_ptr<Feed>> NewGkeFeed(const gke::PollerOptions& options,
                                                 const Clock& clock) {
  CloudApis apis;
  ASSIGN_OR_RETURN(apis.emplace_back(), gke::NewPoller(options, clock));
  return NewPollingFeed(std::move(apis), absl::InfiniteDuration(), clock);
}

gke::PollerOptions FakeGke::Options() const {
  return {.parents = {"projects/shop"},
          .endpoint = server.url(),
          .credentials = {.explicit_file = UserFile()},

          .first_retry = absl::Milliseconds(1)};
}

int FakeGke::RequestsFor(const std::string& path_end) const {
  return static_cast<int>(absl::c_count_if(
      server.requests(), [&](const auto& request) { return request.path.ends_with(path_end); }));
}

FakeServer::Reply FakeGke::ValidatedReply(const json& body, const std::string& schema) const {
  if (!schemas_.is_null()) CheckAgainstSchema(schemas_, schemas_.at(schema), body, schema);
  return {.body = body.dump()};
}

FakeServer::Reply FakeGke::IssueToken(FakeServer::Request& request) {
  auto& form = request.parameters;
  bool good = form["grant_type"] == "refresh_token" && form["client_secret"] == "s&cret" &&
              form["refresh_token"] == "1//r";
  good |= request.path.starts_with("/computeMetadata/v1/") &&
          request.headers["Metadata-Flavor"] == "Google";
  good |= form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange" &&
          form["subject_token"] == "from-ci" && form["audience"] == "//pool" &&
          form["subject_token_type"] == "jwt" && form["scope"].ends_with("/cloud-platform");
  const std::vector<std::string> jwt = absl::StrSplit(form["assertion"], '.');
  if (form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer" && jwt.size() == 3) {
    good =
        key_->Signed(jwt[0] + "." + jwt[1], FromBase64Url(jwt[2])) &&
        json::parse(FromBase64Url(jwt[0])) == json{{"alg", "RS256"}, {"typ", "JWT"}, {"kid", "k1"}};
    last_claims = json::parse(FromBase64Url(jwt[1]));
  }
  if (!good) return {400, R"({"error": "invalid_grant", "error_description": "Bad Request"})"};
  return {200,
          json{{"access_token", "token-" + std::to_string(++tokens_issued)}, {"expires_in", "3600"}}
              .dump(),
          {{"Metadata-Flavor", "Google"}}};
}

FakeServer::Reply FakeGke::Answer(FakeServer::Request request) {
  const std::string& path = request.path;
  for (auto& [path_end, replies] : faults) {
    if (!path.ends_with(path_end) || replies.empty()) continue;
    FakeServer::Reply reply = replies.front();
    replies.pop_front();
    return reply;
  }
  if (path.ends_with("/token")) return IssueToken(request);
  if (request.headers["Authorization"] != "Bearer token-" + std::to_string(tokens_issued))
    return Error(401, "invalid credentials");
  if (path.ends_with(":generateAccessToken")) {
    last_claims = json::parse(request.body);
    return {200, json{{"accessToken", "token-" + std::to_string(++tokens_issued)},
                      {"expireTime", MinutesAgo(-60)}}
                     .dump()};
  }
  if (!path.starts_with("/v1/projects/shop/"))
    return Error(403, "no such project, or no permission");
  if (path.ends_with("/clusters")) return ValidatedReply(project.clusters, "ListClustersResponse");
  if (path.ends_with("/operations"))
    return ValidatedReply(project.operations, "ListOperationsResponse");
  if (path.ends_with("/edge:fetchClusterUpgradeInfo"))
    return ValidatedReply(project.cluster_info, "ClusterUpgradeInfo");
  if (path.ends_with(":fetchNodePoolUpgradeInfo"))
    return ValidatedReply(project.pool_info, "NodePoolUpgradeInfo");
  return Error(404, "not found");
}

}  // namespace rollcall::testing
