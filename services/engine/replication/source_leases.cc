#include "services/engine/replication/source_leases.h"

namespace rollcall {
namespace {

// Each is a commit, and the others should get their share of what a replica has left.
constexpr size_t kMostClaimsInReview = 50;

}  // namespace

bool Holds::IsConnectedElsewhere(const std::string& source) const {
  if (replication_ == nullptr) return false;
  const Replication::Hold hold = replication_->HoldOn(source);
  return !hold.mine && hold.connected;
}

bool Holds::Take(const std::string& source, bool connected) {
  if (replication_ == nullptr) return true;
  const Replication::Hold hold = replication_->HoldOn(source);
  if (hold.mine && hold.connected == connected) return true;
  // If the database is away, the next look at the log will say so.
  if (!replication_->Claim(source, connected).value_or(false)) return false;
  if (!hold.mine) gains_.push_back(source);
  return true;
}

void Holds::Review(const std::function<bool(const std::string&)>& is_connected) {
  if (replication_ == nullptr) return;
  std::vector<std::string> due;
  replication_->ForEachHold([&](const std::string& source, const Replication::Hold& hold) {
    if (due.size() < kMostClaimsInReview && (hold.lapsed || (hold.mine && hold.connected)) &&
        !is_connected(source))
      due.push_back(source);
  });
  for (const std::string& source : due) Take(source, /*connected=*/false);
}

}  // namespace rollcall
