#include "services/engine/replication/source_leases.h"

namespace rollcall {
namespace {

// Each acquisition is a commit, and a failed replica's sources should be spread over the others.
constexpr size_t kMaxAcquisitionsPerCheck = 50;

}  // namespace

bool SourceLeases::IsConnectedElsewhere(const std::string& source) const {
  const Replication::Lease lease = replication_.LeaseOn(source);
  return !lease.mine && lease.connected;
}

bool SourceLeases::Acquire(const std::string& source, bool connected) {
  const Replication::Lease lease = replication_.LeaseOn(source);
  if (lease.mine && lease.connected == connected) return true;
  // A database error is ignored here, because the next poll reports it.
  if (!replication_.Acquire(source, connected).value_or(false)) return false;
  if (!lease.mine) acquired_.push_back(source);
  return true;
}

void SourceLeases::AcquireExpired(const std::function<bool(const std::string&)>& is_connected) {
  std::vector<std::string> due;
  replication_.ForEachLease([&](const std::string& source, const Replication::Lease& lease) {
    if (due.size() < kMaxAcquisitionsPerCheck &&
        (lease.expired || (lease.mine && lease.connected)) && !is_connected(source))
      due.push_back(source);
  });
  for (const std::string& source : due) Acquire(source, /*connected=*/false);
}

}  // namespace rollcall
