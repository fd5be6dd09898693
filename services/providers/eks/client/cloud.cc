#include "services/providers/eks/client/cloud.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "services/common/address.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/providers/eks/client/poller.h"
#include "services/providers/eks/read.h"

namespace rollcall::eks {
namespace {

constexpr const char* kRole = "--eks-role";
constexpr const char* kRolesOnly = "--eks-roles-only";
constexpr const char* kMetadataServer = "--eks-metadata-server";
constexpr const char* kEndpoint = "--eks-endpoint";

// The region becomes part of a host name.
absl::Status CheckRegion(const std::string& region) {
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  if (absl::StrContains(region, '-') && absl::c_all_of(region, allowed) &&
      absl::ascii_isdigit(region.back()))
    return absl::OkStatus();
  return InvalidArgument("--eks takes a region, like eu-west-1, not '", region, "'");
}

// `url` is the value of a flag, which takes precedence over the variables that AWS's tools read.
absl::StatusOr<Endpoint> EndpointOf(const std::string& service, const std::string& region,
                                    std::string url = "") {
  if (!absl::EqualsIgnoreCase(Environment("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true")) {
    if (url.empty())
      url = Environment(("AWS_ENDPOINT_URL_" + absl::AsciiStrToUpper(service)).c_str());
    if (url.empty()) url = Environment("AWS_ENDPOINT_URL");
  }
  if (url.empty())
    url = absl::StrCat("https://", service, ".", region, ".amazonaws.com",
                       region.starts_with("cn-") ? ".cn" : "");
  RETURN_IF_ERROR(CheckSecureEndpoint("the endpoint of " + absl::AsciiStrToUpper(service), url));
  Endpoint endpoint{std::string(absl::StripSuffix(url, "/")), region};
  if (const std::string bundle = Environment("AWS_CA_BUNDLE"); !bundle.empty()) {
    absl::StatusOr<std::string> pem = ReadTextFile(bundle);
    RETURN_IF_ERROR(Annotate("cannot read AWS_CA_BUNDLE", pem.status()));
    endpoint.connection.ca = *std::move(pem);
  }
  return endpoint;
}

// Returns the roles by account.
absl::StatusOr<std::map<std::string, std::string>> ParseRoles(
    const std::vector<std::string>& roles) {
  std::map<std::string, std::string> by_account;
  for (const std::string& role : roles) {
    const std::optional<Arn> arn = Arn::Parse(role);
    if (!arn || arn->service != "iam" || !arn->resource.starts_with("role/"))
      return InvalidArgument(kRole, " takes arn:aws:iam::ACCOUNT:role/NAME, not '", role, "'");
    if (by_account.try_emplace(arn->account, role).first->second != role)
      return InvalidArgument("account ", arn->account, " has two roles; remove one ", kRole);
  }
  return by_account;
}

// One client for each account and region, so that none delays another.
absl::StatusOr<CloudApis> Open(const CloudRequest& request, const Clock& clock) {
  const std::set<std::string> regions(request.scopes.begin(), request.scopes.end());
  for (const std::string& region : regions) RETURN_IF_ERROR(CheckRegion(region));
  ASSIGN_OR_RETURN(const auto roles, ParseRoles(request.repeated_values.at(kRole)));
  const bool roles_only = request.switches.at(kRolesOnly);
  if (roles_only && roles.empty()) return InvalidArgument(kRolesOnly, " needs ", kRole);
  CredentialSearch search = CredentialSearch::FromEnvironment();
  search.metadata_server = request.values.at(kMetadataServer);

  CloudApis apis;
  for (const std::string& region : regions) {
    // Each region asks its own STS, so that it does not depend on another region.
    ASSIGN_OR_RETURN(const Endpoint sts, EndpointOf("sts", region));
    ASSIGN_OR_RETURN(KeyCache::Flow flow, FindCredentials(search, sts));
    PollerOptions own{.partition = region, .clusters = request.clusters};
    ASSIGN_OR_RETURN(own.api.endpoint, EndpointOf("eks", region, request.values.at(kEndpoint)));
    own.api.keys = std::make_shared<KeyCache>(std::move(flow), clock);
    for (const auto& [account, role] : roles) {
      const auto keys = std::make_shared<KeyCache>(
          AssumeRole(own.api.keys, role, search.session_name, sts), clock);
      apis.push_back(NewPoller(
          {{own.api.endpoint, keys}, absl::StrCat(account, "-", region), request.clusters}, clock));
      own.other_accounts.insert(account);
    }
    // With EKS on loopback, as in a test, the real STS must not be called.
    const auto is_local = [](const Endpoint& endpoint) {
      return IsLoopback(Url::Parse(endpoint.url)->host);
    };
    if (region == *regions.begin() && is_local(sts) == is_local(own.api.endpoint)) own.sts = sts;
    if (!roles_only) apis.push_back(NewPoller(std::move(own), clock));
  }
  return apis;
}

bool IsClusterArn(const std::string& id) {
  const std::optional<Arn> arn = Arn::Parse(id);
  return arn && arn->service == "eks" && arn->resource.starts_with("cluster/");
}

}  // namespace

Cloud NewCloud() {
  return {.name = std::string(kCloudName),
          .title = "EKS",
          .scope_format = "REGION",
          .flags = {{kRole, "ARN", "Also poll the account of this role; may be repeated",
                     /*repeated=*/true},
                    {kRolesOnly, "", "Do not poll the credentials' own account"},
                    {kMetadataServer, "HOST", "Get credentials from this EC2 metadata server"},
                    {kEndpoint, "URL", "The address of the EKS API"}},
          .collector_interval = absl::Minutes(1),
          .open = Open,
          .cluster_id_format = "arn:aws:eks:REGION:ACCOUNT:cluster/NAME",
          .is_cluster_id = IsClusterArn};
}

}  // namespace rollcall::eks
