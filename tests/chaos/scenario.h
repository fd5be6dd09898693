#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// One pool, and the states that its controllers take it through. Where a pool has status counters,
// they report "all ready" throughout.
class Scenario {
 public:
  enum Kind { kMachineDeployment, kControlPlane, kConfigPool, kNodeGroup };

  // Cluster API's pools are in the namespace `ns`. A cluster has room for one of each other kind.
  static std::unique_ptr<Scenario> Create(Kind kind, const std::string& ns);
  virtual ~Scenario() = default;

  // The pool, as command-line arguments.
  virtual std::string target() const = 0;
  // The current state, which is finished.
  virtual const Snapshot& objects() const = 0;
  // The current state, but with one machine unhealthy.
  virtual Snapshot Relapse() const = 0;
  // Rolls the pool, and returns its states from the edit on. Only the last one is finished.
  std::vector<Snapshot> Roll(std::mt19937& random);

 protected:
  // Makes the changes of the rollout with this number, and calls Step() between them.
  virtual void Play(int number, std::mt19937& random) = 0;
  void Step() { states_.push_back(objects()); }

 private:
  int rollouts_ = 0;
  std::vector<Snapshot> states_;
};

}  // namespace rollcall::testing
