#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rollcall/replication.h"

namespace rollcall {

// Which sources this service may write. Alone, that is all of them. Among replicas it is those
// whose collectors came here, and those that a dead replica left behind, whose pools must still be
// judged.
class SourceLeases {
 public:
  explicit SourceLeases(Replication& replication) : replication_(replication) {}

  bool IsHeld(const std::string& source) const { return replication_.LeaseOn(source).mine; }
  // Whether its collector speaks to another replica.
  bool IsConnectedElsewhere(const std::string& source) const;

  // False if that must wait, because this replica has yet to read the source's latest commit.
  bool Acquire(const std::string& source, bool connected);

  // Takes some of the sources that nobody holds, and tells the others which have lost their
  // collector.
  void AcquireExpired(const std::function<bool(const std::string&)>& is_connected);

  // Whether any has been lost since the last call.
  bool LostAnyLease() {
    return std::exchange(leases_lost_, replication_.leases_lost()) != replication_.leases_lost();
  }
  // The sources taken since the last call, whose pools may be overdue.
  std::vector<std::string> TakeAcquired() { return std::exchange(acquired_, {}); }

 private:
  Replication& replication_;
  std::vector<std::string> acquired_;
  int64_t leases_lost_ = 0;
};

}  // namespace rollcall
