// A collector on a large cluster: 5,000 machines, their Nodes, and 50,000 running pods.

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "rollcall/stored_types.h"
#include "services/common/files.h"
#include "storage/sqlite/connection.h"
#include "tests/bench/measure.h"
#include "tests/bench/workload.h"
#include "tests/support/api_server.h"
#include "tests/support/workload_objects.h"

namespace rollcall::bench {
namespace {

using testing::json;
using testing::Must;

constexpr int kMachines = 5'000;
constexpr int kPodsOnNode = 10;
constexpr int kPods = kMachines * kPodsOnNode;
constexpr int kHeartbeats = 1'000;
constexpr int kCordoned = 100;

json RunningPod() {
  const std::string text = Must(ReadTextFile(testing::RecordingPath("karpenter/drift")));
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    json object = json::parse(line)["object"];
    if (object["kind"] != "Pod" || object["status"]["phase"] != "Running") continue;
    object["metadata"].erase("resourceVersion");
    return object;
  }
  throw std::runtime_error("the recording has no running pod");
}

void Populate(const ObjectTemplate& object_template, testing::ApiServer& server) {
  server.InstallClusterApi();
  server.InstallKarpenter();  // Pending pods are watched only if Karpenter is installed.
  server.WriteToEtcd(object_template.Objects("prod", 0).all());
  json pod = RunningPod();
  pod["metadata"]["labels"]["app"] = "web";
  std::list<json> objects;
  for (int machine = 0; machine < kMachines; ++machine) {
    pod["spec"]["nodeName"] =
        objects.emplace_back(object_template.Node(0, machine))["metadata"]["name"];
    objects.back()["metadata"]["uid"] = absl::StrCat("node-", machine);
    for (int i = 0; i < kPodsOnNode; ++i) {
      pod["metadata"]["uid"] = pod["metadata"]["name"] = absl::StrCat("web-", machine, "-", i);
      objects.push_back(pod);
    }
    if (machine % 100 == 99) server.WriteToEtcd(std::exchange(objects, {}));
  }
}

// The wait's confirmation ensures that the collector has sent all earlier changes.
int64_t BatchesSent(const testing::TestService& service) {
  AwaitFirstPool(service);
  v1::SourceState state;
  const absl::Status status =
      Must(sqlite::Connection::Open(service.database(), /*read_only=*/true))
          ->Run("SELECT state FROM sources", {}, [&state](const sql::Row& row) {
            state.ParseFromString(std::string(row.Bytes(0)));
          });
  if (!status.ok() || state.last_batch() == 0) throw std::runtime_error("no batch is stored");
  return state.last_batch();
}

void LargeCluster(benchmark::State& state) {
  const ObjectTemplate object_template(kMachines);
  testing::ApiServer server;
  Populate(object_template, server);
  testing::TestService service;
  service.Start();
  for ([[maybe_unused]] auto once : state) {
    const testing::Process collector(
        testing::RollcallCommand("collect --source s0 --server " + service.address(),
                                 {"--kubeconfig", server.Kubeconfig()}));
    const int64_t before = BatchesSent(service);
    for (int machine = 0; machine < kHeartbeats; ++machine) {
      json node = object_template.Node(0, machine);
      for (json& condition : node["status"]["conditions"])
        condition["lastHeartbeatTime"] = testing::kNow;
      server.Put(node);
    }
    state.counters["batches_for_heartbeats"] = BatchesSent(service) - before;
    state.counters["idle_peak_mib"] = PeakMib(collector);

    // In the worst case, one budget blocks every pod.
    testing::Snapshot budgets;
    server.Put(testing::AddBudget(budgets, "web", "web", {kPods, kPods, kPods},
                                  RunningPod()["metadata"]["namespace"]));
    for (int machine = 0; machine < kCordoned; ++machine) {
      json node = object_template.Node(0, machine);
      node["spec"]["unschedulable"] = true;
      server.Put(node);
    }
    const auto names_budget = [](const testing::Outcome& outcome) {
      return absl::StrContains(outcome.out, "PDB_NEVER_ALLOWS");
    };
    WaitUntil(
        [&] { return names_budget(service.RunClient("status machinedeployments --all -A")); });
    state.counters["draining_peak_mib"] = PeakMib(collector);
    state.counters["preflight_s"] = SecondsFor([&] {
      const testing::Outcome outcome = service.RunClient("preflight machinedeployments --all -A");
      if (!names_budget(outcome)) throw std::runtime_error(outcome.out + outcome.err);
    });
    state.counters["preflight_peak_mib"] = PeakMib(collector);
    state.counters["resident_mib"] = ResidentMib(collector);
  }
}

ROLLCALL_BENCHMARK(LargeCluster);

}  // namespace
}  // namespace rollcall::bench
