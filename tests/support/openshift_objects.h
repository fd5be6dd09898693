#pragma once

#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A finished OpenShift 4.19 cluster on AWS: the control plane "cluster", the MachineSets "worker-a"
// of 2 and "worker-b" of 1, and the MachineConfigPools "master" and "worker". A set's Machines are
// NAME-0 and so on, and a Machine's Node is node-NAME.
class OpenShiftObjects : public Snapshot {
 public:
  OpenShiftObjects();

  // Adds a MachineSet in the zone given by the last letter of `name`.
  json& AddSet(const std::string& name, int replicas, const std::string& role = "worker");
  json& AddMachine(const std::string& set, const std::string& name);
  void SetCounters(const std::string& set, int replicas, int ready);
  // Removes the Machine's Node, and sets its creation time to `minutes_ago`.
  void MakeProvisioned(const std::string& machine, int minutes_ago);
  // Adds a pending CSR for `node`: for its serving certificate if `serving`, else its client one.
  json& AddCsr(const std::string& name, const std::string& node, int minutes_ago,
               bool serving = false);

  // Adds a MachineConfigPool whose target config is "rendered-NAME-1".
  json& AddConfigPool(const std::string& name, int machines);
  json& AddMachineConfig(const std::string& name, const std::string& role);
  // Adds a KubeletConfig that has been accepted and rendered into the pool.
  json& AddKubeletConfig(const std::string& name, const std::string& pool = "worker");
  // Gives the pool the target "rendered-NAME-2", which the node controller has seen if `observed`.
  void Retarget(const std::string& pool, bool observed = true);
  void SetNodeConfig(const std::string& node, const std::string& current,
                     const std::string& desired, const std::string& state = "Done");
  void SetPoolCounters(const std::string& pool, int machines, int updated, int ready);

 private:
  void AddControlPlane();
};

}  // namespace rollcall::testing
