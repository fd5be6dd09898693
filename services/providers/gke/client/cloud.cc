#include "services/providers/gke/client/cloud.h"

#include "services/common/status_macros.h"
#include "services/providers/gke/client/poller.h"
#include "services/providers/gke/kinds.h"

namespace rollcall::gke {
namespace {

constexpr const char* kTokenCommand = "--gke-token-command";
constexpr const char* kMetadataServer = "--gke-metadata-server";
constexpr const char* kEndpoint = "--gke-endpoint";
constexpr const char* kTokenEndpoint = "--gke-token-endpoint";

absl::StatusOr<CloudApis> Open(const CloudRequest& request, const Clock& clock) {
  PollerOptions options{.parents = request.scopes,
                        .credentials = CredentialSearch::FromEnvironment()};
  if (!request.values.at(kEndpoint).empty()) options.endpoint = request.values.at(kEndpoint);
  options.credentials.token_command = request.values.at(kTokenCommand);
  options.credentials.token_endpoint = request.values.at(kTokenEndpoint);
  options.credentials.metadata_server = request.values.at(kMetadataServer);
  // One client for all projects, so that they share one access token.
  CloudApis apis;
  ASSIGN_OR_RETURN(apis.emplace_back(), NewPoller(options, clock));
  return apis;
}

}  // namespace

Cloud NewCloud() {
  return {.name = std::string(kCloudName),
          .title = "GKE",
          .scope_format = "projects/PROJECT[/locations/LOCATION]",
          .flags = {{kTokenCommand, "COMMAND", "A shell command that prints an access token"},
                    {kMetadataServer, "HOST", "Get access tokens from this metadata server"},
                    {kEndpoint, "URL", "The address of the GKE API"},
                    {kTokenEndpoint, "URL", "Where credentials are exchanged for access tokens"}},
          .open = Open,
          .cluster_id_format = "projects/PROJECT/locations/LOCATION/clusters/NAME",
          .is_cluster_id = IsClusterName};
}

}  // namespace rollcall::gke
