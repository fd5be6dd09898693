#pragma once

// What a provider supplies if its objects come from a cloud's API and not from Kubernetes. The
// collector's polling loop, the command line and `serve --link` work from these types alone.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/clock.h"
#include "services/providers/common/provider.h"

namespace rollcall {

// A client of a cloud's API. It owns credentials, paging and retries. One thread at a time calls
// Poll(); any thread may call the other methods.
class CloudApi {
 public:
  virtual ~CloudApi() = default;

  // The projects, accounts or subscriptions that it polls. Each is the namespace of its records,
  // and fails independently of the others.
  virtual std::vector<std::string> Partitions() const = 0;

  // The kinds that it lists, in groups that succeed or fail together. Groups reach the service in
  // this order.
  virtual std::vector<std::vector<Kind>> KindGroups() const = 0;

  // Returns one result for each of KindGroups(). A reply must hold every object of its kinds,
  // except those in its `missing_locations`: whatever else it lacks counts as deleted.
  // PERMISSION_DENIED marks the kinds as forbidden. After any other error, the last reply is kept
  // and grows stale.
  virtual std::vector<absl::StatusOr<CloudReply>> Poll(const std::string& partition) = 0;

  // Text that tells this source from any other. The service refuses a source whose identity
  // changes.
  virtual absl::StatusOr<std::string> Identify() = 0;

  // Makes the current call, and every later one, fail soon.
  virtual void Cancel() = 0;
};

// Each client is polled on its own thread, so a slow one does not delay the others. No two may
// share a partition.
using CloudApis = std::vector<std::unique_ptr<CloudApi>>;

// What the user asked a cloud for.
struct CloudRequest {
  std::vector<std::string> scopes;  // The values of --NAME.
  // By Cloud::Flag::name. Every declared flag has an entry, which is empty if it was not given.
  std::map<std::string, std::string> values;
  std::map<std::string, std::vector<std::string>> repeated_values;
  // The targets of a direct command, which is free to poll only what they need. Empty means all.
  std::vector<v1::Target> targets;
};

// One cloud, as the command line sees it. Every cloud gets the flags --NAME and --NAME-interval.
struct Cloud {
  struct Flag {
    std::string name;  // With its dashes.
    std::string placeholder;
    std::string help;
    bool repeated = false;
  };

  std::string name;          // In lower case. Its kinds have this in KindInfo::cloud.
  std::string title;         // As people write it.
  std::string scope_format;  // What --NAME takes.
  std::vector<Flag> flags;

  absl::Duration collector_interval = absl::Seconds(30);
  absl::Duration direct_interval = absl::Seconds(10);

  // Finds credentials and makes the clients, without contacting anything. Any failure is
  // INVALID_ARGUMENT.
  std::function<absl::StatusOr<CloudApis>(const CloudRequest&, const Clock&)> open;

  // How `serve --link` names one of its clusters. That name is the uid of the cluster's record.
  std::string cluster_id_format;
  std::function<bool(const std::string&)> is_cluster_id;
};

}  // namespace rollcall
