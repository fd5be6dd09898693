#include "tests/services/providers/example/client/cloud.h"

#include "services/common/http/client.h"
#include "services/common/status_macros.h"
#include "tests/services/providers/example/kinds.h"
#include "tests/services/providers/example/provider.h"

namespace rollcall::example {
namespace {

constexpr const char* kEndpoint = "--example-endpoint";
constexpr const char* kHeader = "--example-header";

// Polls one account.
class Api final : public CloudApi {
 public:
  Api(std::string account, HttpRequest request)
      : account_(std::move(account)), request_(std::move(request)) {}

  std::vector<std::string> Partitions() const override { return {account_}; }
  std::vector<std::vector<Kind>> KindGroups() const override { return {{kPool}}; }
  std::vector<absl::StatusOr<CloudReply>> Poll(const std::string& /*account*/) override {
    return {List()};
  }
  absl::StatusOr<std::string> Identify() override { return account_; }
  void Cancel() override { http_.Close(); }

 private:
  absl::StatusOr<CloudReply> List() {
    ASSIGN_OR_RETURN(const HttpResponse response, http_.Send(request_, {}));
    if (response.status == 403) return absl::PermissionDeniedError(response.body);
    if (response.status != 200) return absl::UnavailableError(response.body);
    JsonParser parser;
    ASSIGN_OR_RETURN(const Json value, parser.Parse(response.body));
    return NewProvider()->ReadCloudReply(parser, value);
  }

  const std::string account_;
  const HttpRequest request_;
  HttpClient http_;
};

absl::StatusOr<CloudApis> Open(const CloudRequest& request, const Clock& /*clock*/) {
  const std::string& endpoint = request.values.at(kEndpoint);
  RETURN_IF_ERROR(CheckSecureEndpoint(kEndpoint, endpoint));
  const std::string cluster = request.clusters.size() == 1 ? *request.clusters.begin() : "";
  CloudApis apis;
  for (const std::string& account : request.scopes) {
    apis.push_back(std::make_unique<Api>(
        account,
        HttpRequest{.url = endpoint + "/" + UrlEscape(account) + "?cluster=" + UrlEscape(cluster),
                    .headers = request.repeated_values.at(kHeader)}));
  }
  return apis;
}

}  // namespace

Cloud NewCloud() {
  return {.name = kCloudName,
          .title = "Example",
          .scope_format = "ACCOUNT",
          .flags = {{kEndpoint, "URL", "The address of the API"},
                    {kHeader, "HEADER", "Send this header; may be repeated", /*repeated=*/true}},
          .open = Open,
          .cluster_id_format = "example:NAME",
          .is_cluster_id = [](const std::string& id) { return id.starts_with("example:"); }};
}

}  // namespace rollcall::example
