#include "tests/support/fake_eks.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "services/common/times.h"
#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

constexpr size_t kPageSize = 2;
// It has characters that must be escaped, and signed as such.
constexpr absl::string_view kPagePrefix = "page/+=";

double SecondsAgo(int minutes) {
  return absl::ToDoubleSeconds(Now() - absl::UnixEpoch()) - minutes * 60 + 0.151;
}

void CheckShape(const json& shapes, const std::string& name, const json& value) {
  const json& shape = shapes.at(name);
  const std::string type = shape.at("type");
  if (type == "structure") {
    for (const auto& field : value.items()) {
      ASSERT_TRUE(shape["members"].contains(field.key())) << name << " has no " << field.key();
      if (!field.value().is_null())
        CheckShape(shapes, shape["members"][field.key()]["shape"], field.value());
    }
  } else if (type == "list" || type == "map") {
    for (const json& item : value)
      CheckShape(shapes, shape[type == "list" ? "member" : "value"]["shape"], item);
  } else if (type == "string") {
    ASSERT_TRUE(value.is_string()) << name;
    EXPECT_TRUE(!shape.contains("enum") || absl::c_linear_search(shape["enum"], value))
        << name << " " << value;
  } else {
    EXPECT_TRUE(type == "boolean" ? value.is_boolean() : value.is_number()) << name;
  }
}

}  // namespace

EksCluster::EksCluster(const std::string& name, const std::string& region,
                       const std::string& account) {
  const std::string id = absl::StrCat(name, account);
  cluster = {{"name", name},
             {"arn", absl::StrCat("arn:aws:eks:", region, ":", account, ":cluster/", name)},
             {"createdAt", SecondsAgo(100 * kADay)},
             {"version", "1.32"},
             {"status", "ACTIVE"},
             {"endpoint", absl::StrCat("https://", id, ".", region, ".eks.test")},
             {"identity", {{"oidc", {{"issuer", "https://oidc.eks.test/id/" + id}}}}},
             {"certificateAuthority", {{"data", "hunter2"}}},
             {"tags", {{"wave", "canary"}}}};
  AddGroup("web");
  AddGroup("batch");
}

json& EksCluster::AddGroup(const std::string& name) {
  const std::string arn = cluster["arn"];
  const std::string own_name = cluster["name"];
  return groups[name] = {{"nodegroupName", name},
                         {"clusterName", own_name},
                         {"nodegroupArn", absl::StrCat(arn.substr(0, arn.rfind(':')), ":nodegroup/",
                                                       own_name, "/", name, "/1")},
                         {"createdAt", SecondsAgo(99 * kADay)},
                         {"version", "1.32"},
                         {"releaseVersion", "1.32.1-20260101"},
                         {"amiType", "AL2023_x86_64_STANDARD"},
                         {"status", "ACTIVE"},
                         {"scalingConfig", {{"minSize", 0}, {"maxSize", 9}, {"desiredSize", 2}}},
                         {"launchTemplate", nullptr},
                         {"tags", {{"team", name}}}};
}

json& EksCluster::AddUpdate(const std::string& group, const std::string& status, int minutes_ago,
                            const std::map<std::string, std::string>& params,
                            const std::string& type) {
  // The IDs are in the opposite order to their creation.
  json update = {{"id", absl::StrCat(group, "-", 900 - updates[group].size())},
                 {"type", type},
                 {"status", status},
                 {"createdAt", SecondsAgo(minutes_ago)},
                 {"params", json::array()}};
  for (const auto& [name, value] : params)
    update["params"].push_back({{"type", name}, {"value", value}});
  if (status == "Failed") {
    update["errors"].push_back({{"errorCode", "PodEvictionFailure"},
                                {"errorMessage", "Too many tries"},
                                {"resourceIds", json::array({"web-1"})}});
  }
  return updates[group].emplace_back(std::move(update));
}

std::string EksCluster::AsFiles() const {
  std::string text = json{{"cluster", cluster}}.dump();
  for (const auto& [name, group] : groups) text += json{{"nodegroup", group}}.dump();
  for (const auto& [name, list] : updates) {
    for (const json& update : list) text += json{{"update", update}}.dump();
  }
  return text;
}

json& AddEksNode(Snapshot& objects, const std::string& name, const std::string& minor) {
  json& node =
      objects.AddReadyNode(name,
                           {{"eks.amazonaws.com/nodegroup", name.substr(0, name.find('-'))},
                            {"eks.amazonaws.com/nodegroup-image", "ami-" + minor}},
                           "v" + minor + ".1-eks-0a21954");
  node["spec"]["providerID"] = "aws:///eu-west-1a/i-" + name;
  return node;
}

FakeEks::FakeEks()
    : server([this](const FakeServer::Request& request) { return Answer(request); }) {
  if (const std::string path = UpstreamPath("eks/service-2.json"); !path.empty())
    shapes_ = json::parse(ReadFile(path))["shapes"];
}

FakeServer::Reply FakeEks::Error(int status, const std::string& code, const std::string& message) {
  return {status,
          json{{"message", message}}.dump(),
          {{"x-amzn-ErrorType", code + ":http://internal.test/"}}};
}

CloudApis FakeEks::Apis(const Clock& clock, const std::vector<std::string>& regions) const {
  CloudApis apis;
  const auto keys = std::make_shared<eks::KeyCache>(
      Must(eks::FindCredentials({.keys = {"OWN", kSecret}}, {})), clock);
  for (const std::string& region : regions)
    apis.push_back(
        eks::NewPoller({{{server.url(), region}, keys, absl::Milliseconds(1)}, region}, clock));
  return apis;
}

std::vector<std::string> FakeEks::Environment() const {
  return {Endpoints()[0], "AWS_ACCESS_KEY_ID=OWN", absl::StrCat("AWS_SECRET_ACCESS_KEY=", kSecret)};
}

int FakeEks::RequestsFor(const std::string& path_end) const {
  return absl::c_count_if(server.requests(),
                          [&](const auto& request) { return request.path.ends_with(path_end); });
}

json FakeEks::IssueSession(const std::string& account) {
  const std::string id = absl::StrCat(account, "-", ++sessions_issued);
  return {{"AccessKeyId", id},
          {"SecretAccessKey", kSecret},
          {"Token", "session/" + id},
          {"Expiration", FormatUtc(absl::Now() + absl::Hours(1))}};
}

FakeServer::Reply FakeEks::Authenticate(FakeServer::Request& request, const std::string& service,
                                        Caller& caller) const {
  const std::string authorization = request.headers["Authorization"];
  // The algorithm, "Credential", and then the key, the date, the region and the service.
  const std::vector<std::string> parts = absl::StrSplit(authorization, absl::ByAnyChar(" =/"));
  absl::Time time;
  if (parts.size() < 6 ||
      !absl::ParseTime("%E4Y%m%dT%H%M%SZ", request.headers["x-amz-date"], &time, nullptr))
    return Error(403, "MissingAuthenticationTokenException");
  const std::string& id = parts[2];
  const bool is_session = id != "OWN";
  caller = {is_session ? id.substr(0, id.find('-')) : EksCluster::kAccount, parts[4]};

  eks::RequestToSign received{request.method, request.headers["Host"], request.path};
  if (request.method == "GET") {
    received.query = {request.parameters.begin(), request.parameters.end()};
  } else {
    received.headers = {{"content-type", request.headers["content-type"]}};
    received.body = request.body;
  }
  const eks::Keys keys{id, kSecret, is_session ? "session/" + id : ""};
  if (eks::Sign(received, keys, caller.region, service, time).back() !=
      "Authorization: " + authorization) {
    return Error(403, "InvalidSignatureException",
                 "The signature is wrong for " + request.headers["x-amz-security-token"]);
  }
  if (is_session && std::stoi(id.substr(id.find('-') + 1)) <= sessions_expired)
    return Error(403, "ExpiredTokenException", "The security token is expired");
  return {};
}

FakeServer::Reply FakeEks::Answer(FakeServer::Request request) {
  if (request.path == "/") return AnswerSts(request);
  if (!request.path.starts_with("/cluster")) return AnswerLocal(request);
  Caller caller;
  if (FakeServer::Reply refusal = Authenticate(request, "eks", caller); refusal.status != 200)
    return refusal;
  const std::string group =
      request.parameters.contains("nodegroupName") ? "?" + request.parameters["nodegroupName"] : "";
  for (auto& [end, replies] : faults) {
    if (!absl::StrCat(caller.region, " ", request.path, group).ends_with(end) || replies.empty())
      continue;
    FakeServer::Reply reply = replies.front();
    replies.pop_front();
    return reply;
  }
  FakeServer::Reply reply = AnswerEks(caller, request);
  reply.delay = latency[caller.region];
  return reply;
}

FakeServer::Reply FakeEks::AnswerEks(const Caller& caller, FakeServer::Request& request) {
  std::vector<std::string> path = absl::StrSplit(request.path, '/', absl::SkipEmpty());
  path.resize(4);
  const std::string token = request.parameters["nextToken"];
  if (path[0] == "cluster-versions") {
    const size_t index = token.empty() ? 0 : std::stoul(token.substr(kPagePrefix.size()));
    json page = {{"clusterVersions", json::array()}};
    if (index < versions.size()) page["clusterVersions"].push_back(versions[index]);
    if (index + 1 < versions.size()) page["nextToken"] = absl::StrCat(kPagePrefix, index + 1);
    return Validated(page, "DescribeClusterVersionsResponse");
  }
  const std::string prefix =
      absl::StrCat("arn:aws:eks:", caller.region, ":", caller.account, ":cluster/");
  std::vector<std::string> names;
  EksCluster* found = nullptr;
  for (EksCluster& each : clusters) {
    const auto& arn = each.cluster["arn"].get_ref<const std::string&>();
    if (!arn.starts_with(prefix)) continue;
    if (names.emplace_back(arn.substr(prefix.size())) == path[1]) found = &each;
  }
  if (path[1].empty()) return Page(names, "clusters", "ListClustersResponse", token);

  names.clear();
  if (found != nullptr && path[2].empty())
    return Validated({{"cluster", found->cluster}}, "DescribeClusterResponse");
  if (found != nullptr && path[2] == "node-groups") {
    for (const auto& [name, group] : found->groups) {
      if (names.emplace_back(name) == path[3])
        return Validated({{"nodegroup", group}}, "DescribeNodegroupResponse");
    }
    if (path[3].empty()) return Page(names, "nodegroups", "ListNodegroupsResponse", token);
  }
  if (found != nullptr && path[2] == "updates") {
    for (const json& update : found->updates[request.parameters["nodegroupName"]]) {
      if (names.emplace_back(update["id"]) == path[3])
        return Validated({{"update", update}}, "DescribeUpdateResponse");
    }
    if (path[3].empty()) return Page(names, "updateIds", "ListUpdatesResponse", token);
  }
  return Error(404, "ResourceNotFoundException");
}

FakeServer::Reply FakeEks::AnswerSts(FakeServer::Request& request) {
  auto& form = request.parameters;
  Caller caller;
  if (form["Action"] == "GetCallerIdentity" && Authenticate(request, "sts", caller).status == 200)
    return {200, "<Response><Account>" + caller.account + "</Account></Response>"};
  if (form["RoleArn"].ends_with("/closed"))
    return {403, "<Error><Code>AccessDenied</Code></Error>"};
  const bool allowed = form["Action"] == "AssumeRole"
                           ? Authenticate(request, "sts", caller).status == 200
                           : form["Action"] == "AssumeRoleWithWebIdentity" &&
                                 form["WebIdentityToken"] == kIdentityToken;
  if (!allowed || form["Version"] != "2011-06-15" || form["RoleSessionName"].empty()) {
    return {400, "<ErrorResponse><Error><Code>InvalidIdentityToken</Code><Message>Refused " +
                     form["WebIdentityToken"] + "</Message></Error></ErrorResponse>"};
  }
  const json session =
      IssueSession(form["RoleArn"].substr(std::string("arn:aws:iam::").size(), 12));
  std::string xml = "<Response><Credentials>";
  for (const auto& field : session.items()) {
    const std::string name = field.key() == "Token" ? "SessionToken" : field.key();
    absl::StrAppend(&xml, "\n  <", name, ">", field.value().get<std::string>(), "</", name, ">");
  }
  return {200, xml + "</Credentials></Response>"};
}

FakeServer::Reply FakeEks::AnswerLocal(FakeServer::Request& request) {
  if (request.path == "/container" && request.headers["Authorization"] == kIdentityToken)
    return {200, IssueSession().dump()};
  if (request.path == "/latest/api/token" && request.method == "PUT" &&
      request.headers.contains("x-aws-ec2-metadata-token-ttl-seconds"))
    return {200, "metadata-token"};
  if (request.headers["x-aws-ec2-metadata-token"] != "metadata-token") return {401};
  const std::string roles = "/latest/meta-data/iam/security-credentials/";
  if (request.path == roles) return {200, "runner\n"};
  return request.path == roles + "runner" ? FakeServer::Reply{200, IssueSession().dump()}
                                          : FakeServer::Reply{404};
}

FakeServer::Reply FakeEks::Validated(const json& body, const std::string& shape) const {
  if (!shapes_.is_null()) CheckShape(shapes_, shape, body);
  return {200, body.dump()};
}

FakeServer::Reply FakeEks::Page(const std::vector<std::string>& names, const std::string& key,
                                const std::string& shape, const std::string& token) const {
  // A long list has the API's own page size.
  const size_t size = names.size() > 4 ? 100 : kPageSize;
  const size_t start = token.empty() ? 0 : std::stoul(token.substr(kPagePrefix.size()));
  const size_t end = std::min(start + size, names.size());
  json page = {{key, std::vector(names.begin() + start, names.begin() + end)},
               {"nextToken", nullptr}};
  if (end < names.size()) page["nextToken"] = absl::StrCat(kPagePrefix, end);
  return Validated(page, shape);
}

}  // namespace rollcall::testing
