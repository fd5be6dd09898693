#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

// The stored state of each notification route, and the lease that lets one replica send for it.
// Thread-safe. `holder` identifies a replica.
class RouteStore {
 public:
  virtual ~RouteStore() = default;

  // Takes the lease until `expires`, unless another holder's lasts beyond `now`. Returns the state
  // if it did, which is empty for a new route.
  virtual absl::StatusOr<std::optional<std::string>> Acquire(const std::string& route,
                                                             const std::string& holder,
                                                             absl::Time now,
                                                             absl::Time expires) = 0;

  // Stores the state durably, and sets when the lease expires. Returns ABORTED, and stores nothing,
  // if another holder has taken the lease.
  virtual absl::Status Save(const std::string& route, const std::string& holder,
                            const std::string& state, absl::Time expires) = 0;

  // Deletes the routes that are not in `keep`, and whose leases expired before `before`.
  virtual absl::Status DeleteUnused(const std::vector<std::string>& keep, absl::Time before) = 0;
};

}  // namespace rollcall
