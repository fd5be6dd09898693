#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "tests/chaos/scenario.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {

// The states of a scenario as records. They are read once, since that is slow.
struct Script {
  struct State {
    std::vector<v1::Record> records;
    std::vector<v1::Record> relapsed;  // Empty unless the state is finished.

    bool finished() const { return !relapsed.empty(); }
  };

  static Script Of(Scenario::Kind kind, int rollouts);

  std::string target;
  std::string machine_kind;   // The kind that shows a relapse.
  std::vector<State> states;  // The first and the last are finished.
};

// A cluster with one pool, its watch and its collector.
class SimulatedCluster {
 public:
  using Records = std::vector<v1::Record>;
  // What can be out of order for a while.
  enum Outage { kWatchLags, kWatchCut, kApiDown, kForbidden, kDisconnected, kFrozen, kOutages };

  // If `confirms` is false, rounds are answered from the cache.
  SimulatedCluster(Simulation& simulation, std::string source, const Script& script, bool confirms);

  const std::string& source() const { return source_; }

  // Changes the cluster. `records` must outlive this object.
  void Change(const Records& records);
  // Like Change(), but the watch stays silent, as after a restore of etcd.
  void Restore(const Records& records);
  void Begin(Outage outage, absl::Duration length);
  void RestartCollector();

  // Ends the outages that are over, and lets the watch deliver. Call it before time advances.
  void Tick();
  // Call it when the simulation is idle and the store is writable.
  void NoteAcknowledged();
  // Checks that the store has each record that the service acknowledged. Returns their number.
  size_t CheckStore() const;

 private:
  bool Has(Outage outage) const { return simulation_.clock.Elapsed() < ends_[outage]; }
  void CatchUp();
  void Deliver(const Records& records);

  Simulation& simulation_;
  std::string source_;
  const Script& script_;
  bool confirms_;
  Simulation::Agent* agent_ = nullptr;
  LaggingFeed* feed_ = nullptr;

  const Records* truth_;
  std::deque<const Records*> undelivered_;
  Records cache_;
  bool must_relist_ = false;
  bool is_silent_ = false;
  bool is_forbidden_ = false;
  std::array<absl::Duration, kOutages> ends_{};
  std::set<const Records*> unacknowledged_;
  std::set<const Records*> acknowledged_;
};

}  // namespace rollcall::testing
