#pragma once

#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// Builds Cluster API objects as the controllers leave them after a finished rollout, for a test to
// modify. They belong to cluster "edge".
class ClusterApiObjects : public Snapshot {
 public:
  enum Api { kV1beta1, kV1beta2 };  // As in Cluster API 1.8 (old fields only) and 1.13.
  static constexpr const char* kOld = "v1.31.4";
  static constexpr const char* kNew = "v1.32.1";

  explicit ClusterApiObjects(Api api, std::string ns = "prod")
      : Snapshot(std::move(ns)), api_(api) {}

  // Cluster "edge", with control plane "cp" of 3 and workers of 3.
  void AddWholeCluster(const std::string& control_plane_kind = "KubeadmControlPlane");
  json& AddCluster();
  // With MachineSet NAME-a, and Machines NAME-a-0 and so on.
  json& AddDeployment(const std::string& name, int replicas);
  // Adds a MachineSet and its Machines, from the deployment's current template.
  json& AddSet(const std::string& deployment, const std::string& name, int replicas);
  json& AddMachine(const std::string& owner, const std::string& name);
  json& AddControlPlane(const std::string& kind, const std::string& name, int replicas);
  json& AddMachinePool(const std::string& name, int replicas);
  json& AddNode(const std::string& machine);
  // Makes the cluster a ClusterClass one, with an entry for each deployment, in the order added.
  json& AddTopology();

  // Patches a spec. If `observed`, the status reports the new generation.
  void Edit(const std::string& name, const json& spec, bool observed = true);
  void EditVersion(const std::string& name, const std::string& version, bool observed = true);
  void SetCounters(const std::string& name, int total, int ready, int up_to_date);
  // Set() sets a condition in the API version's own format. SetOld() sets a v1beta1 condition,
  // which v1beta2 keeps under `status.deprecated`.
  void Set(const std::string& name, const std::string& type, const std::string& status,
           const std::string& reason = "", const std::string& message = "");
  void SetOld(const std::string& name, const std::string& type, const std::string& status,
              const std::string& reason = "", const std::string& message = "");
  json& OldStatus(const std::string& name);

  void MakeProvisioning(const std::string& machine, int minutes_ago = 1);
  void MakeDraining(const std::string& machine, const std::string& message = "",
                    int minutes_ago = 1);
  void MakeFailed(const std::string& machine, const std::string& message);

 private:
  json& Add(const std::string& group, const std::string& kind, const std::string& name);
  json Reference(const std::string& group, const std::string& kind, const std::string& name) const;
  void SetOwner(json& child, const std::string& owner);
  void SetFlag(json& object, const char* old_name, const char* new_name, bool value) const;

  Api api_;
};

}  // namespace rollcall::testing
