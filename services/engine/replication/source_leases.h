#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rollcall/replication.h"

namespace rollcall {

// Tracks the sources that this process may write. A single node may write all of them. A replica
// leases the sources whose collectors connect to it, and takes over those of failed replicas, since
// their pools must still be evaluated.
class SourceLeases {
 public:
  explicit SourceLeases(Replication& replication) : replication_(replication) {}

  bool IsHeld(const std::string& source) const { return replication_.LeaseOn(source).mine; }
  // Whether the source's collector is connected to another replica.
  bool IsConnectedElsewhere(const std::string& source) const;

  // Takes the lease, or updates its `connected` flag. Returns false if the caller must retry later,
  // because this replica has not yet read the source's latest commit or the database is
  // unreachable.
  bool Acquire(const std::string& source, bool connected);

  // Acquires a limited number of expired leases, and clears `connected` on this replica's leases
  // whose collectors have disconnected.
  void AcquireExpired(const std::function<bool(const std::string&)>& is_connected);

  // Whether any lease has been lost since the last call.
  bool LostAnyLease() {
    return std::exchange(leases_lost_, replication_.leases_lost()) != replication_.leases_lost();
  }
  // The sources acquired since the last call. Their pools may be overdue for evaluation.
  std::vector<std::string> TakeAcquired() { return std::exchange(acquired_, {}); }

 private:
  Replication& replication_;
  std::vector<std::string> acquired_;
  int64_t leases_lost_ = 0;
};

}  // namespace rollcall
