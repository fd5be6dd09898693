#pragma once

#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// Cluster API objects as the controllers leave them when all is finished, for a test to disturb.
// They belong to cluster "edge".
class ClusterApiObjects : public Snapshot {
 public:
  enum Api { kV1beta1, kV1beta2 };  // Cluster API 1.8, with only old fields; and 1.13.
  static constexpr const char* kOld = "v1.31.4";
  static constexpr const char* kNew = "v1.32.1";

  explicit ClusterApiObjects(Api api, std::string ns = "prod")
      : Snapshot(std::move(ns)), api_(api) {}

  // Cluster "edge", with control plane "cp" of 3 and workers of 3.
  void AddWholeCluster(const std::string& control_plane_kind = "KubeadmControlPlane");
  json& AddCluster();
  // With MachineSet NAME-a, and Machines NAME-a-0 and so on.
  json& AddDeployment(const std::string& name, int replicas);
  // From the deployment's present template, with its Machines.
  json& AddSet(const std::string& deployment, const std::string& name, int replicas);
  json& AddMachine(const std::string& owner, const std::string& name);
  json& AddControlPlane(const std::string& kind, const std::string& name, int replicas);
  json& AddMachinePool(const std::string& name, int replicas);
  json& AddNode(const std::string& machine);
  // Makes the cluster a ClusterClass one, with an entry for each deployment, in the order added.
  json& AddTopology();

  // Changes a spec, with or without the controller having seen it.
  void Edit(const std::string& name, const json& spec, bool observed = true);
  void EditVersion(const std::string& name, const std::string& version, bool observed = true);
  void SetCounters(const std::string& name, int total, int ready, int up_to_date);
  // Sets a condition of the API version's own generation; `SetOld` one of the old.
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
  void Own(json& child, const std::string& owner);
  void SetFlag(json& object, const char* old_name, const char* new_name, bool value) const;

  Api api_;
};

}  // namespace rollcall::testing
