#pragma once

// The interface that a provider implements if its objects come from a cloud API instead of
// Kubernetes. The collector's polling loop, the command line and `serve --link` depend only on
// these types.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/clock.h"
#include "services/providers/common/provider.h"

namespace rollcall {

// A client of a cloud API. It handles credentials, paging and retries. Poll() and
// PollClusters() may overlap, but neither overlaps itself. Any thread may call the other methods.
class CloudApi {
 public:
  virtual ~CloudApi() = default;

  // The projects, accounts or subscriptions that it polls. Each is the namespace of its records,
  // and fails independently of the others.
  virtual std::vector<std::string> Partitions() const = 0;

  // The locations that it lists in a partition. Empty means all. Objects elsewhere are not watched,
  // and never count as deleted.
  virtual std::set<std::string> Locations(const std::string& /*partition*/) const { return {}; }

  // The kinds that it lists, in groups that succeed or fail together. The groups are sent to the
  // service in this order.
  virtual std::vector<std::vector<Kind>> KindGroups() const = 0;

  // Returns one result for each of KindGroups(). A reply must contain every object of its kinds,
  // except its `missing_locations` and `unread`: any other absent object is treated as deleted.
  // PERMISSION_DENIED marks the kinds as forbidden. After any other error, the previous reply is
  // kept and becomes stale.
  virtual std::vector<absl::StatusOr<CloudReply>> Poll(const std::string& partition) = 0;

  // Reads only the clusters with these names, for a confirmation round. A failure goes in the
  // reply's `unread`. Returns nullopt to have Poll() called instead, as it must with several
  // KindGroups().
  virtual std::optional<CloudReply> PollClusters(const std::string& /*partition*/,
                                                 const std::set<std::string>& /*names*/) {
    return std::nullopt;
  }

  // Returns a string that uniquely identifies this source, or an empty one. The service rejects a
  // source whose identity changes.
  virtual absl::StatusOr<std::string> Identify() = 0;

  // Makes the call in progress, and every later call, fail promptly.
  virtual void Cancel() = 0;
};

// Each client is polled on its own thread, so a slow one does not delay the others. No two may
// share a partition.
using CloudApis = std::vector<std::unique_ptr<CloudApi>>;

// The command-line settings that Cloud::open receives.
struct CloudRequest {
  std::vector<std::string> scopes;  // The values of --NAME.
  // Keyed by Cloud::Flag::name. Every declared flag has an entry, empty if the flag was not given.
  std::map<std::string, std::string> values;
  std::map<std::string, std::vector<std::string>> repeated_values;
  std::map<std::string, bool> switches;
  // In direct mode, the names of the targets' clusters, so that a client can poll only those. Empty
  // means all.
  std::set<std::string> clusters;
};

// Describes one cloud to the command line. Every cloud gets the flags --NAME and --NAME-interval.
struct Cloud {
  struct Flag {
    std::string name;         // Including the leading dashes.
    std::string placeholder;  // Empty for a switch.
    std::string help;
    bool repeated = false;
  };

  std::string name;          // Lower case. Matches KindInfo::cloud of its kinds.
  std::string title;         // The display name.
  std::string scope_format;  // The format of a --NAME value.
  std::vector<Flag> flags;

  // The default polling intervals, for a collector and for direct mode.
  absl::Duration collector_interval = absl::Seconds(30);
  absl::Duration direct_interval = absl::Seconds(10);

  // Locates credentials and creates the clients, without any network access. Every error is
  // INVALID_ARGUMENT.
  std::function<absl::StatusOr<CloudApis>(const CloudRequest&, const Clock&)> open;

  // The format of a cluster ID in `serve --link`. The ID is the uid of the cluster's record, up
  // to any kUidSuffixMark.
  std::string cluster_id_format;
  std::function<bool(const std::string&)> is_cluster_id;
};

}  // namespace rollcall
