#include "services/engine/replication/single_node.h"

namespace rollcall {
namespace {

class SingleNodeReplication final : public Replication {
 public:
  bool HasPeers() const override { return false; }
  absl::StatusOr<Updates> Poll() override { return Updates(); }
  bool AppendedInSequence() const override { return true; }

  int64_t leases_lost() const override { return 0; }
  Lease LeaseOn(const std::string& /*source*/) const override {
    return {.mine = true, .expired = false};
  }
  // No lease ever needs to be taken over or updated.
  void ForEachLease(
      const std::function<void(const std::string&, const Lease&)>& /*visit*/) const override {}
  absl::StatusOr<bool> Acquire(const std::string& /*source*/, bool /*connected*/) override {
    return true;
  }

  absl::Status Send(const PeerMessage& /*message*/) override {
    return absl::FailedPreconditionError("a single node has no peer to send to");
  }
  void OnUpdates(std::function<void()> /*wake*/) override {}
};

}  // namespace

Replication& SingleNode() {
  static auto* const replication = new SingleNodeReplication();
  return *replication;
}

}  // namespace rollcall
