#pragma once

#include <list>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "services/engine/verdicts/requirements.h"

namespace rollcall {

// The rule for a fleet cluster. Its parts are the objects that manage it, the pools in it that
// those do not cover, and the Nodes that are in no pool. Each part is judged by its provider's rule
// and keeps its own stall timer, so that progress in one does not hide a stall in another.
class FleetClusterRule {
 public:
  // Reads every part through `view`.
  FleetClusterRule(View& view, const Object& cluster);

  // The cluster's machines, counts and versions, without findings. Call it once.
  Findings TakeFacts() { return std::move(facts_); }
  // The parts' findings after Decide(). The version, uid, generation and annotations are left for
  // the caller to check on the whole.
  Findings Decide(const Requirements& requirements) const;
  // The stall timer of the Nodes that are in no pool.
  const PoolState& pool_state() const { return pool_state_; }

 private:
  struct Part {
    View* view = nullptr;
    const v1::Record* record = nullptr;
    Findings findings;  // Without machines.
    PoolState pool_state;
    bool is_restricted = false;  // The caller may be shown only its reason codes.
    const Object* object = nullptr;
  };

  View* Open(const std::string& source);
  bool IsRestricted(const View& view) const;
  void FindNodes(const std::vector<View*>& inside, bool is_required);
  void AddManagedCluster(const v1::FleetClusterPayload::Member& member);
  void AddPoolsOf(View& view);
  void AddPool(View& view, const Object& pool, bool may_be_of_another_cluster);
  void AddNodeGroups();
  void AddRemainingNodes();
  void CheckControlPlane();
  void Add(View& view, const Object& object, Findings findings);
  // Adds a part's machines and versions to the cluster's. Each Node is counted once.
  void Count(Findings& findings);
  void MarkCovered(const Findings& findings);
  // Takes note of the pools that a cluster's rule has come across since the last call.
  void NotePoolsOf(View& view);

  View& view_;
  const Object& cluster_;
  Findings facts_;
  Findings own_;  // The findings that belong to no part.
  v1::Counts counts_;
  std::list<Part> parts_;
  PoolState pool_state_;
  std::vector<const Source*> managers_;
  std::vector<std::string> control_plane_versions_;
  View::Objects nodes_;
  absl::flat_hash_map<absl::string_view, const Object*> nodes_by_name_;
  absl::flat_hash_set<absl::string_view> covered_;  // The names and provider IDs of Nodes.
  absl::flat_hash_set<absl::string_view> seen_;     // The uids of pools and clusters.
  View::Objects unexamined_;  // Nodes whose machines are in a source that does not have them.
  bool any_filtered_ = false;
};

}  // namespace rollcall
