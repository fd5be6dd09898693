#pragma once

#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// NodePool "general" with EC2NodeClass "default", and the ready claims "general-aaaaa" and
// "general-bbbbb" on the Nodes "node-general-aaaaa" and so on. Pods are in namespace "shop".
class KarpenterObjects : public Snapshot {
 public:
  enum Stage { kCreated, kLaunched, kRegistered, kInitialized };

  KarpenterObjects();

  json& AddPool(const std::string& name);
  // Adds a NodeClaim to the pool that `name` begins with, from that pool's current template.
  json& AddClaim(const std::string& name, Stage stage = kInitialized, int minutes_ago = kADay);
  void RemoveClaim(const std::string& name);
  void RemoveClaims();

  // Deployment "web", with `available` of its pods running.
  json& AddDeployment(int replicas, int available);
  // An unschedulable pod of that Deployment.
  json& AddPendingPod(const std::string& name, int minutes_ago = 2);
  // `about` is KIND/NAME, and need not exist.
  json& AddEvent(const std::string& about, const std::string& reason, const std::string& message,
                 int minutes_ago = 1);
  void Nominate(const std::string& pod, const std::string& claim, int minutes_ago = 1);

  // Patches the pool's spec. If `observed`, its conditions get the new generation. Its hash never
  // changes.
  void EditPool(const std::string& spec, bool observed = true);
  // Gives the pool a new hash, and marks its claims as Drifted.
  void Drift();
  // Rewrites the objects as Karpenter v0.37 writes them.
  void DowngradeToV1beta1();
};

}  // namespace rollcall::testing
