#include "services/providers/aks/client/cloud.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/status_macros.h"
#include "services/providers/aks/client/credentials.h"
#include "services/providers/aks/client/poller.h"
#include "services/providers/aks/read.h"

namespace rollcall::aks {
namespace {

constexpr const char* kMetadataServer = "--aks-metadata-server";
constexpr const char* kEndpoint = "--aks-endpoint";
constexpr const char* kPublicCloud = "https://management.azure.com";

// Returns the resource groups of each subscription. An empty name means all.
absl::StatusOr<std::map<std::string, std::set<std::string>>> ParseScopes(
    const std::vector<std::string>& scopes) {
  std::map<std::string, std::set<std::string>> groups;
  for (const std::string& scope : scopes) {
    std::vector<std::string> parts = absl::StrSplit(absl::AsciiStrToLower(scope), '/');
    const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-'; };
    if (parts.size() > 2 || absl::c_linear_search(parts, "") ||
        !absl::c_all_of(parts[0], allowed) || parts.back().ends_with('.'))
      return InvalidArgument("--aks takes a subscription's ID, or ID/RESOURCE_GROUP, not '", scope,
                             "'");
    parts.resize(2);
    groups[parts[0]].insert(parts[1]);
  }
  return groups;
}

// One client for each subscription, since each may be in another tenant.
absl::StatusOr<CloudApis> Open(const CloudRequest& request, const Clock& clock) {
  ASSIGN_OR_RETURN(const auto subscriptions, ParseScopes(request.scopes));
  std::string endpoint(absl::StripSuffix(request.values.at(kEndpoint), "/"));
  if (endpoint.empty()) endpoint = kPublicCloud;
  RETURN_IF_ERROR(CheckSecureEndpoint(kEndpoint, endpoint));
  // A token names the cloud that it is for. A local proxy is not a cloud.
  const std::string resource =
      endpoint.starts_with("https://management.") ? endpoint : kPublicCloud;
  CredentialSearch search = CredentialSearch::FromEnvironment();
  search.metadata_server = request.values.at(kMetadataServer);

  CloudApis apis;
  for (const auto& [subscription, groups] : subscriptions) {
    ASSIGN_OR_RETURN(TokenCache::Flow flow, FindCredentials(search, resource, subscription));
    apis.push_back(
        NewPoller({.api = {endpoint, std::make_shared<TokenCache>(std::move(flow), clock)},
                   .subscription = subscription,
                   .resource_groups = groups.contains("") ? std::set<std::string>() : groups,
                   .clusters = request.clusters},
                  clock));
  }
  return apis;
}

bool IsClusterId(const std::string& text) {
  const std::optional<ResourceId> id = ResourceId::Parse(text);
  return id && id->child.empty() && text.starts_with('/') && !text.ends_with('/');
}

}  // namespace

Cloud NewCloud() {
  return {.name = std::string(kCloudName),
          .title = "AKS",
          .scope_format = "SUBSCRIPTION[/RESOURCE_GROUP]",
          .flags = {{kMetadataServer, "HOST", "Get a managed identity's tokens from this server"},
                    {kEndpoint, "URL", "The address of Azure Resource Manager"}},
          .open = Open,
          .cluster_id_format = "/subscriptions/ID/.../managedClusters/NAME",
          .is_cluster_id = IsClusterId};
}

}  // namespace rollcall::aks
