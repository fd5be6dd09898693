// Drains, preflight checks and DaemonSet pods, for which pods are read on demand.

#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/providers/builtin.h"
#include "services/providers/common/eviction.h"
#include "services/providers/common/workload.h"
#include "tests/e2e/fixture.h"
#include "tests/support/simulation.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Pods : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    node = "node-" + o.ns();
    o.AddReadyNode(node, json::object(), api().Call("GET", "/version")["gitVersion"]);
    AddWorkload(o, "StatefulSet", "cart", 2, o.ns());
    json& container = AddRunningPod(o, "cart-0", node, o.ns())["spec"]["containers"][0];
    container["env"] = {{{"name", "PASSWORD"}, {"value", "hunter2"}}};
    container["args"] = {"--password=hunter2"};
    api().Apply(o);
  }
  void TearDown() override {
    if (node.empty()) return;
    Snapshot nothing(o.ns());
    api().Apply(nothing);
  }

  std::unique_ptr<Process> CollectCluster(const std::string& kubeconfig = api().Kubeconfig()) {
    auto collector = std::make_unique<Process>(RollcallCommand(
        "collect --source test --server " + address + " --kubeconfig " + kubeconfig));
    EXPECT_EQ(Rollcall("wait node/" + node + " --timeout 60s" + ViaService()).code, 0);
    return collector;
  }

  std::string node;
};

TEST_F(Pods, PreflightFindsTheBudgetThatLaterBlocksTheDrain) {
  const auto collector = CollectCluster();
  const auto expect = [this](const std::string& command, int code, const std::string& text) {
    for (const std::string& where : {ViaService(), Direct()}) {
      const Outcome outcome = Rollcall(absl::StrCat(command, " node/", node, where));
      EXPECT_EQ(outcome.code, code) << where << outcome;
      EXPECT_THAT(outcome.out, HasSubstr(text)) << where;
    }
  };
  expect("preflight", 0, node);
  AddBudget(o, "strict", "cart", {2, 2, 2}, o.ns());
  api().Apply(o);
  expect("preflight", 1, "PDB_NEVER_ALLOWS");
  o[node]["spec"]["unschedulable"] = true;
  api().Apply(o);
  expect("wait --timeout 2s", 1, "cart-0");

  const std::string exported = Rollcall("export node/" + node + ViaService()).out;
  std::string stored;
  for (const FileEvent& event : ReadText(exported).events) {
    for (const v1::Record& record : event.put) stored += record.SerializeAsString();
  }
  EXPECT_THAT(stored, AllOf(HasSubstr("cart-0"), Not(HasSubstr("hunter2"))));
  // It has only the pods that mattered.
  EXPECT_THAT(Rollcall("preflight -f - node/" + node, {}, exported).out, HasSubstr("NOT_CHECKED"));
}

TEST_F(Pods, WithoutTheOptionalPermissionsTheVerdictIsTheSame) {
  api().Allow("tenant", {"nodes"}, "", {""});
  const std::string as_tenant = Direct(api().Kubeconfig("token: tenant"));
  const Outcome preflight = Rollcall("preflight node/" + node + as_tenant);
  EXPECT_EQ(preflight.code, 3) << preflight;
  EXPECT_THAT(preflight.out, HasSubstr("no permission to list pods"));
  EXPECT_EQ(Rollcall("status node/" + node + as_tenant).code, 0);

  o[node]["spec"]["unschedulable"] = true;
  api().Apply(o);
  const Outcome status = Rollcall("status node/" + node + as_tenant);
  EXPECT_EQ(status.code, 1) << status;
  EXPECT_THAT(status.out, AllOf(HasSubstr("DRAIN_NOT_INSPECTED"), HasSubstr("no permission")));
  EXPECT_EQ(Rollcall("status --ignore NODE_CORDONED node/" + node + as_tenant).code, 0);

  const json bindings = api().Call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings");
  for (const json& binding : bindings["items"]) {
    if (binding.contains("subjects") && binding["subjects"][0]["name"] == "tenant")
      api().Call("DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/" +
                               binding["metadata"]["name"].get<std::string>());
  }
}

TEST_F(Pods, AWaitRemembersItsWorkloadsAcrossARestartOfTheService) {
  const auto collector = CollectCluster();
  Process wait(RollcallCommand("wait --workloads --node-label done node/" + node + ViaService()));
  ASSERT_TRUE(wait.Prints("missing the label"));
  SetAvailable(o["cart"], 1);
  api().Apply(o);
  ASSERT_TRUE(Eventually([this] { return Rollcall("status sts/cart" + ViaService()).code == 1; }));
  service.reset();
  o[node]["metadata"]["labels"]["done"] = "";
  api().Apply(o);
  service = std::make_unique<Process>(
      RollcallCommand("serve --listen " + address + " --db " + scratch.Path("rollcall.db")));
  ASSERT_EQ(Rollcall("wait --node-label done node/" + node + ViaService()).code, 0);
  ASSERT_TRUE(wait.Prints("available when the wait began")) << wait.Finish();
  SetAvailable(o["cart"], 2);
  api().Apply(o);
  EXPECT_EQ(wait.Finish().code, 0);
}

TEST_F(Pods, AWaitEndsWhenTheDaemonSetsPodIsReady) {
  AddWorkload(o, "DaemonSet", "cni", 1, o.ns());
  AddRunningPod(o, "cni-a", node, o.ns());
  o.SetCondition("cni-a", "Ready", "False");
  api().Apply(o);
  const auto collector = CollectCluster();
  const std::string words =
      absl::StrCat("wait node/", node, " --workloads --daemonset ", o.ns(), "/cni");
  Process direct(RollcallCommand(words + Direct()));
  Process served(RollcallCommand(words + ViaService()));
  for (Process* wait : {&direct, &served})
    ASSERT_TRUE(wait->Prints("an unready pod")) << wait->Finish();
  o.SetCondition("cni-a", "Ready", "True");
  api().Apply(o);
  for (Process* wait : {&direct, &served}) EXPECT_EQ(wait->Finish().code, 0);
  EXPECT_EQ(Rollcall("wait ds/cni sts/cart" + ViaService()).code, 0);
}

// Generates pods and budgets, including statuses that are stale or inconsistent.
class EvictionCases {
 public:
  Snapshot Next(const std::string& ns) {
    Snapshot objects(ns);
    for (int i = Pick({0, 1, 1, 1, 1, 2, 2, 3}); i > 0; --i) AddRandomBudget(objects, i);
    for (int i = 0; i < 6; ++i) AddRandomPod(objects, i);
    return objects;
  }

 private:
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return std::data(choices)[random_() % choices.size()];
  }

  void AddRandomBudget(Snapshot& objects, int number) {
    json& budget = AddBudget(objects, absl::StrCat("budget", number), "a",
                             {Pick({0, 1, 2, 3}), Pick({0, 1, 2, 3}), 3}, objects.ns());
    budget["spec"]["selector"] = json::parse(
        Pick({"null", "{}", R"({"matchLabels": {"app": "a"}})", R"({"matchLabels": {"app": "b"}})",
              R"({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["a"]}]})",
              R"({"matchExpressions": [{"key": "app", "operator": "Exists"}]})"}));
    if (const char* policy = Pick<const char*>({nullptr, "IfHealthyBudget", "AlwaysAllow"}))
      budget["spec"]["unhealthyPodEvictionPolicy"] = policy;
    budget["status"]["observedGeneration"] = Pick({0, 1, 1, 1, 1});
    if (Pick({0, 0, 0, 1}) == 1) budget["status"]["disruptionsAllowed"] = Pick({0, 1});
  }

  void AddRandomPod(Snapshot& objects, int number) {
    const std::string name = absl::StrCat(Pick({"a-", "b-"}), number);
    json& pod = AddRunningPod(objects, name, "somewhere", objects.ns());
    pod["status"]["phase"] =
        Pick({"Running", "Running", "Running", "Running", "Pending", "Unknown"});
    objects.SetCondition(name, "Ready", Pick({"True", "True", "False", "Unknown"}));
    if (Pick({0, 0, 0, 0, 0, 1}) == 1) pod["metadata"].erase("labels");
    if (Pick({0, 0, 0, 0, 0, 0, 0, 1}) == 1) objects.BeginDeletion(name);
  }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases must repeat.
};

// "allowed", "refused", "overlap", or an unexpected error.
std::string DryRunEviction(ApiServer& api, const v1::Record& pod) {
  const ApiServer::Reply reply = api.CallOnce(
      "POST",
      absl::StrCat("/api/v1/namespaces/", pod.namespace_(), "/pods/", pod.name(),
                   "/eviction?dryRun=All"),
      {{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", {{"name", pod.name()}}}});
  if (reply.status == 201) return "allowed";
  if (reply.status == 429) return "refused";
  return absl::StrContains(reply.body, "more than one PodDisruptionBudget") ? "overlap"
                                                                            : reply.body;
}

TEST_F(EndToEnd, EvictionsArePredictedAsTheApiServerDecidesThem) {
  EvictionCases cases;
  std::map<std::string, int> outcomes;
  for (int round = 0; round < 100; ++round) {
    Snapshot generated = cases.Next(absl::StrCat(o.ns(), "-", round));
    api().Apply(generated);

    // The prediction is made from what the server has stored.
    Snapshot stored;
    for (const json& object : generated.all()) {
      const bool is_pod = object["kind"] == "Pod";
      stored.all().push_back(api().Call(
          "GET", absl::StrCat(is_pod ? "/api/v1" : "/apis/policy/v1", "/namespaces/",
                              generated.ns(), is_pod ? "/pods/" : "/poddisruptionbudgets/",
                              object["metadata"]["name"].get<std::string>())));
    }
    std::list<Object> objects;
    std::vector<const Object*> budgets;
    for (const v1::Record& record : RecordsOf(stored)) {
      objects.emplace_back(std::make_shared<const v1::Record>(record));
      if (KindOf(record) == workloads::kBudget) budgets.push_back(&objects.back());
    }
    workloads::BudgetIndex index([&budgets](const std::string& /*ns*/) { return budgets; });
    for (const Object& pod : objects) {
      if (KindOf(pod.record()) != workloads::kBoundPod) continue;
      const workloads::Eviction eviction =
          workloads::PredictEviction(pod, index.Covering(pod.record()));
      std::string predicted = eviction == workloads::Eviction::kAllowed ? "allowed" : "refused";
      if (eviction == workloads::Eviction::kSeveralBudgets) predicted = "overlap";
      ASSERT_EQ(predicted, DryRunEviction(api(), pod.record())) << pod->name() << stored.AsList();
      ++outcomes[predicted];
    }
    Snapshot nothing(generated.ns());
    api().Apply(nothing);
  }
  for (const char* outcome : {"allowed", "refused", "overlap"}) {
    EXPECT_GE(outcomes[outcome], 20) << outcome;
    RecordProperty(outcome, outcomes[outcome]);
  }
}

}  // namespace
}  // namespace rollcall::testing
