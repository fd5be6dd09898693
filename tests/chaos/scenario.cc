#include "tests/chaos/scenario.h"

#include <absl/strings/str_cat.h>

#include "tests/support/cluster_api_objects.h"
#include "tests/support/openshift_objects.h"

namespace rollcall::testing {
namespace {

constexpr int kSize = 2;

std::string VersionOf(int rollout) { return absl::StrCat("v1.31.", 4 + rollout); }

class ClusterApiScenario : public Scenario {
 public:
  explicit ClusterApiScenario(const std::string& ns) : o_(ClusterApiObjects::kV1beta2, ns) {
    o_.AddCluster();
  }

  const Snapshot& objects() const override { return o_; }
  Snapshot Relapse() const override {
    ClusterApiObjects relapsed = o_;
    for (const char* type : {"Ready", "Available", "NodeHealthy", "NodeReady"})
      relapsed.Set(prefix_ + "-0", type, "False");
    return relapsed;
  }

 protected:
  // The controller sees the edit one step later.
  void EditVersion(const std::string& pool, int rollout) {
    o_.EditVersion(pool, VersionOf(rollout), /*observed=*/false);
    Step();
    const json generation = o_[pool]["metadata"]["generation"];
    o_[pool]["status"]["observedGeneration"] = generation;
    for (json& condition : o_[pool]["status"]["conditions"])
      condition["observedGeneration"] = generation;
  }
  void Provision(const std::string& owner, const std::string& machine) {
    o_.AddMachine(owner, machine);
    o_.MakeProvisioning(machine);
    Step();
    o_.Remove(machine);
    o_.AddMachine(owner, machine);
  }
  void Drain(const std::string& machine) {
    o_.MakeDraining(machine);
    Step();
    o_.Remove(machine);
  }

  ClusterApiObjects o_;
  std::string prefix_;  // The current machines are PREFIX-0 and so on.
};

class MachineDeployment final : public ClusterApiScenario {
 public:
  explicit MachineDeployment(const std::string& ns) : ClusterApiScenario(ns) {
    o_.AddDeployment("workers", kSize);
    prefix_ = "workers-a";
  }
  std::string target() const override { return "md/workers -n " + o_.ns(); }

 private:
  void Play(int number, std::mt19937& random) override {
    if (!empty_set_.empty()) o_.Remove(empty_set_);
    const std::string old = empty_set_ = std::exchange(prefix_, absl::StrCat("workers-", number));
    EditVersion("workers", number);
    o_.AddSet("workers", prefix_, 0);
    for (int i = 0; i < kSize; ++i) {
      const auto add_new = [&] {
        Step();
        o_.Edit(prefix_, {{"replicas", i + 1}});
        Provision(prefix_, absl::StrCat(prefix_, "-", i));
      };
      const bool surges = random() % 2 == 0;
      if (surges) add_new();
      Step();
      o_.Edit(old, {{"replicas", kSize - i - 1}});
      Drain(absl::StrCat(old, "-", i));
      if (!surges) add_new();
    }
  }

  std::string empty_set_;
};

class ControlPlane final : public ClusterApiScenario {
 public:
  explicit ControlPlane(const std::string& ns) : ClusterApiScenario(ns) {
    o_.AddControlPlane("KubeadmControlPlane", "cp", kMembers);
    prefix_ = "cp";
  }
  std::string target() const override { return "kcp/cp -n " + o_.ns(); }

 private:
  static constexpr int kMembers = 3;

  void Play(int number, std::mt19937& /*random*/) override {
    const std::string old = std::exchange(prefix_, absl::StrCat("cp-v", number));
    EditVersion("cp", number);
    for (int i = 0; i < kMembers; ++i) {
      Step();
      Provision("cp", absl::StrCat(prefix_, "-", i));
      Drain(absl::StrCat(old, "-", i));
    }
    o_["cp"]["status"]["version"] = VersionOf(number);
  }
};

class ConfigPool final : public Scenario {
 public:
  std::string target() const override { return "mcp/worker"; }
  const Snapshot& objects() const override { return o_; }
  Snapshot Relapse() const override {
    Snapshot relapsed = o_;
    relapsed.SetCondition("node-worker-a-0", "Ready", "False");
    return relapsed;
  }

 private:
  void Play(int number, std::mt19937& /*random*/) override {
    const std::string old = absl::StrCat("rendered-worker-", number);
    const std::string rendered = absl::StrCat("rendered-worker-", number + 1);
    const std::string config = absl::StrCat("99-change-", number);
    o_.AddMachineConfig(config, "worker");
    Step();
    json& pool = o_["MachineConfigPool/worker"];
    json& configuration = pool["spec"]["configuration"];
    configuration["name"] = rendered;
    configuration["source"] = json::array({{{"name", "00-worker"}}, {{"name", config}}});
    if (number > 1) o_.Remove(absl::StrCat("99-change-", number - 1));
    pool["metadata"]["generation"] = number + 1;
    Step();
    pool["status"]["observedGeneration"] = number + 1;
    for (const char* node : {"node-worker-a-0", "node-worker-a-1", "node-worker-b-0"}) {
      Step();
      o_.SetNodeConfig(node, old, rendered, "Working");
      Step();
      o_.SetNodeConfig(node, rendered, rendered);
    }
    pool["status"]["configuration"] = configuration;
  }

  OpenShiftObjects o_;
};

// Nothing but its Nodes shows this rollout, so it begins with the first new one.
class NodeGroup final : public Scenario {
 public:
  NodeGroup() {
    for (int i = 0; i < kSize; ++i) AddNode(0, i);
  }
  std::string target() const override { return "nodegroup/web --version 1.31"; }
  const Snapshot& objects() const override { return o_; }
  Snapshot Relapse() const override {
    Snapshot relapsed = o_;
    relapsed.SetCondition(newest_, "Ready", "False");
    return relapsed;
  }

 private:
  void AddNode(int rollout, int i) {
    newest_ = absl::StrCat("web-", rollout, "-", i);
    o_.AddReadyNode(newest_, {{"eks.amazonaws.com/nodegroup", "web"}}, VersionOf(rollout));
  }

  void Play(int number, std::mt19937& /*random*/) override {
    for (int i = 0; i < kSize; ++i) {
      if (i > 0) Step();
      AddNode(number, i);
      o_.SetCondition(newest_, "Ready", "False");
      Step();
      o_.SetCondition(newest_, "Ready", "True");
      Step();
      const std::string old = absl::StrCat("web-", number - 1, "-", i);
      o_[old]["spec"]["unschedulable"] = true;
      Step();
      o_.Remove(old);
    }
  }

  Snapshot o_;
  std::string newest_;
};

}  // namespace

std::unique_ptr<Scenario> Scenario::Create(Kind kind, const std::string& ns) {
  if (kind == kMachineDeployment) return std::make_unique<MachineDeployment>(ns);
  if (kind == kControlPlane) return std::make_unique<ControlPlane>(ns);
  if (kind == kConfigPool) return std::make_unique<ConfigPool>();
  return std::make_unique<NodeGroup>();
}

std::vector<Snapshot> Scenario::Roll(std::mt19937& random) {
  Play(++rollouts_, random);
  Step();
  return std::exchange(states_, {});
}

}  // namespace rollcall::testing
