#include "tests/support/fake_aks.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "services/providers/aks/client/credentials.h"
#include "tests/support/environment.h"

namespace rollcall::testing {

json AksCluster(const std::string& name, const std::string& resource_group) {
  json pools;
  for (const char* pool : {"system", "apps"}) {
    pools.push_back({{"name", pool},
                     {"count", 2},
                     {"type", "VirtualMachineScaleSets"},
                     {"provisioningState", "Succeeded"},
                     {"powerState", {{"code", "Running"}}},
                     {"orchestratorVersion", "1.32"},
                     {"currentOrchestratorVersion", "1.32.6"},
                     {"nodeImageVersion", FakeAks::kImage},
                     {"tags", {{"team", pool}}}});
  }
  return {{"id", absl::StrCat("/subscriptions/sub/resourcegroups/", resource_group,
                              "/providers/Microsoft.ContainerService/managedClusters/", name)},
          {"name", name},
          {"kind", "Base"},
          {"type", "Microsoft.ContainerService/ManagedClusters"},
          {"location", "westeurope"},
          {"tags", {{"wave", "canary"}}},
          {"properties",
           {{"provisioningState", "Succeeded"},
            {"powerState", {{"code", "Running"}}},
            {"kubernetesVersion", "1.32"},
            {"currentKubernetesVersion", "1.32.6"},
            {"resourceUID", "first"},
            {"fqdn", absl::StrCat(name, "-", resource_group, ".aks.test")},
            {"nodeResourceGroup", absl::StrCat("MC_", resource_group, "_", name)},
            {"linuxProfile", {{"ssh", "hunter2"}}},
            {"agentPoolProfiles", pools}}}};
}

json& AddAksNode(Snapshot& objects, const std::string& name, const std::string& version) {
  json& node =
      objects.AddReadyNode(name,
                           {{"kubernetes.azure.com/agentpool", name.substr(0, name.find('-'))},
                            {"kubernetes.azure.com/node-image-version", FakeAks::kImage}},
                           "v" + version);
  node["spec"]["providerID"] =
      "azure:///subscriptions/sub/resourceGroups/mc_shop-rg_atlas/providers/Microsoft.Compute/"
      "virtualMachines/" +
      name;
  return node;
}

FakeAks::FakeAks()
    : server([this](const FakeServer::Request& request) { return Answer(request); }) {}

void FakeAks::SetWindow(const json& window, const std::string& name) {
  schedules = json::array(
      {{{"id", clusters[0]["id"].get<std::string>() + "/maintenanceConfigurations/" + name},
        {"name", name},
        {"properties", {{"maintenanceWindow", window}}}}});
}

FakeServer::Reply FakeAks::Error(int status, const std::string& code) {
  return {status, json{{"error", {{"code", code}, {"message", "no"}}}}.dump()};
}

CloudApis FakeAks::Apis(const Clock& clock, const std::string& subscription) const {
  const aks::CredentialSearch search{.client_secret = kSecret,
                                     .tenant = "tenant",
                                     .client_id = "client",
                                     .authority = server.url()};
  const auto token = std::make_shared<TokenCache>(
      Must(aks::FindCredentials(search, "https://management.azure.com", subscription)), clock);
  CloudApis apis;
  apis.push_back(
      aks::NewPoller({{server.url(), token, absl::Milliseconds(1)}, subscription}, clock));
  return apis;
}

std::vector<std::string> FakeAks::Environment(const std::string& proof) const {
  return {"AZURE_TENANT_ID=tenant", "AZURE_CLIENT_ID=client",
          "AZURE_AUTHORITY_HOST=" + server.url() + "/", proof};
}

int FakeAks::RequestsFor(const std::string& path_end) const {
  return absl::c_count_if(server.requests(),
                          [&](const auto& request) { return request.path.ends_with(path_end); });
}

FakeServer::Reply FakeAks::IssueToken(FakeServer::Request& request) {
  auto& form = request.parameters;
  const bool proved =
      form["client_secret"] == kSecret || (form["client_assertion"] == kSecret &&
                                           form["client_assertion_type"].ends_with(":jwt-bearer"));
  const bool from_entra = request.path == "/tenant/oauth2/v2.0/token" && proved &&
                          form["client_id"] == "client" &&
                          form["grant_type"] == "client_credentials" &&
                          form["scope"] == "https://management.azure.com/.default";
  const bool from_metadata = request.path == "/metadata/identity/oauth2/token" &&
                             request.headers["Metadata"] == "true" &&
                             form["resource"] == "https://management.azure.com";
  if (from_entra || from_metadata)
    return {200,
            json{{"access_token", absl::StrCat("token-", ++tokens_issued)}, {"expires_in", 3599}}
                .dump()};
  return {401, json{{"error", "invalid_client"},
                    {"error_description", "AADSTS7000215: " + form["client_secret"] + " is wrong"}}
                   .dump()};
}

FakeServer::Reply FakeAks::Answer(FakeServer::Request request) {
  for (auto& [path_end, replies] : faults) {
    if (!request.path.ends_with(path_end) || replies.empty()) continue;
    FakeServer::Reply reply = replies.front();
    replies.pop_front();
    return reply;
  }
  if (request.path.ends_with("/token")) return IssueToken(request);
  if (request.headers["Authorization"] != absl::StrCat("Bearer token-", tokens_issued))
    return Error(401, "ExpiredAuthenticationToken");
  if (request.parameters["api-version"] != "2025-10-01") return Error(400, "InvalidApiVersion");
  if (request.path.ends_with("/maintenanceConfigurations"))
    return {200, json{{"value", schedules}}.dump()};

  const std::string parent = request.path.substr(0, request.path.find("/providers/")) + "/";
  std::vector<json> listed;
  for (const json& cluster : clusters) {
    const std::string id = cluster["id"];
    if (absl::EqualsIgnoreCase(id, request.path)) return {200, cluster.dump()};
    if (absl::StartsWithIgnoreCase(id, parent)) listed.push_back(cluster);
  }
  if (!request.path.ends_with("/managedClusters")) return Error(404, "ResourceNotFound");
  const size_t page = request.parameters["skipToken"].size();
  if (page >= listed.size()) return {200, R"({"value": []})"};
  const std::string next = absl::StrCat(
      server.url(), request.path, "?api-version=2025-10-01&skipToken=", std::string(page + 1, 'x'));
  return {200, json{{"value", json::array({listed[page]})}, {"nextLink", next}}.dump()};
}

}  // namespace rollcall::testing
