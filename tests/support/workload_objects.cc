#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

json PodSpec() { return json::parse(R"({"containers": [{"name": "main", "image": "main:1"}]})"); }

}  // namespace

json& AddWorkload(Snapshot& objects, const std::string& kind, const std::string& name, int desired,
                  const std::string& ns) {
  json& workload = objects.AddObject("apps/v1", kind, name, "{}", ns);
  workload["spec"]["selector"]["matchLabels"]["app"] = name;
  workload["spec"]["template"] = {{"metadata", {{"labels", {{"app", name}}}}}, {"spec", PodSpec()}};
  if (kind == "DaemonSet") {
    workload["metadata"]["annotations"]["deprecated.daemonset.template.generation"] = "1";
    workload["status"] = {{"desiredNumberScheduled", desired},
                          {"currentNumberScheduled", desired},
                          {"updatedNumberScheduled", desired},
                          {"numberMisscheduled", 0}};
  } else {
    workload["spec"]["replicas"] = desired;
    workload["status"] = {{"replicas", desired}, {"updatedReplicas", desired}};
  }
  workload["status"]["observedGeneration"] = 1;
  SetAvailable(workload, desired);
  return workload;
}

void SetAvailable(json& workload, int available) {
  const bool is_daemon_set = workload["kind"] == "DaemonSet";
  workload["status"][is_daemon_set ? "numberReady" : "readyReplicas"] = available;
  workload["status"][is_daemon_set ? "numberAvailable" : "availableReplicas"] = available;
}

json& AddRunningPod(Snapshot& objects, const std::string& name, const std::string& node,
                    const std::string& ns) {
  const std::string app = name.substr(0, name.rfind('-'));
  json& pod = objects.AddObject("v1", "Pod", name, R"({"status": {"phase": "Running"}})", ns);
  pod["metadata"]["labels"]["app"] = app;
  pod["spec"] = PodSpec();
  pod["spec"]["nodeName"] = node;
  objects.SetCondition("Pod/" + name, "Ready", "True");
  for (const json& owner : objects.all()) {
    const std::string kind = owner["kind"];
    if (owner["metadata"]["name"] != app || (kind != "StatefulSet" && kind != "DaemonSet"))
      continue;
    pod["metadata"]["ownerReferences"] = {objects.ReferenceTo(kind + "/" + app)};
    pod["metadata"]["labels"]["controller-revision-hash"] = "first";
    if (kind == "DaemonSet") pod["metadata"]["labels"]["pod-template-generation"] = "1";
  }
  return pod;
}

json& AddBudget(Snapshot& objects, const std::string& name, const std::string& app,
                BudgetCounts counts, const std::string& ns) {
  json& budget = objects.AddObject("policy/v1", "PodDisruptionBudget", name, "{}", ns);
  budget["spec"]["minAvailable"] = counts.min_available;
  budget["spec"]["selector"]["matchLabels"]["app"] = app;
  budget["status"] = {{"observedGeneration", 1},
                      {"disruptionsAllowed", std::max(0, counts.healthy - counts.min_available)},
                      {"currentHealthy", counts.healthy},
                      {"desiredHealthy", counts.min_available},
                      {"expectedPods", counts.expected}};
  return budget;
}

}  // namespace rollcall::testing
