// Reads the Machine Config Operator's kinds, ClusterVersion and Infrastructure.

#include <absl/strings/match.h>

#include "services/common/selector.h"
#include "services/common/text.h"
#include "services/providers/common/metadata.h"
#include "services/providers/openshift/read.h"
#include "services/providers/openshift/settings.h"

namespace rollcall::openshift {
namespace {

// Marks the record malformed if the selector does not parse. Such a selector would match nothing,
// and an empty pool counts as ready.
std::string ReadCheckedSelector(const Json& selector, v1::Record& record) {
  std::string text = ReadSelector(selector);
  if (!Selector::Parse(text).ok()) MarkMalformed("a label selector does not parse", record);
  return text;
}

}  // namespace

void ReadConfigPool(const Json& object, v1::Record& record) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  const auto count = [&status](const char* key) { return static_cast<int32_t>(status[key].Int()); };
  ConfigPool pool;
  pool.set_node_selector(ReadCheckedSelector(spec["nodeSelector"], record));
  pool.set_config_selector(ReadCheckedSelector(spec["machineConfigSelector"], record));
  pool.set_paused(spec["paused"].Bool());
  pool.set_target(spec["configuration"]["name"].String());
  for (const Json& source : spec["configuration"]["source"].Items())
    pool.add_sources(source["name"].String());
  pool.set_reached(status["configuration"]["name"].String());
  pool.set_observed_generation(status["observedGeneration"].Int());
  pool.set_machines(count("machineCount"));
  pool.set_updated(count("updatedMachineCount"));
  pool.set_ready(count("readyMachineCount"));
  pool.set_unavailable(count("unavailableMachineCount"));
  pool.set_says_updating(StatusOf(FindCondition(status, "Updating")) == "True");
  pool.set_says_updated(StatusOf(FindCondition(status, "Updated")) == "True");
  for (const Json& condition : status["conditions"].Items()) {
    if (absl::EndsWith(condition["type"].String(), "Degraded") && StatusOf(condition) == "True")
      *pool.add_faults() = ReadFault(condition);
  }
  record.set_payload(pool.SerializeAsString());
}

void ReadMachineConfig(const Json& object, v1::Record& record) {
  MachineConfig config;
  config.set_release(Excerpt(
      object["metadata"]["annotations"]["machineconfiguration.openshift.io/release-image-version"]
          .String(),
      100));
  // A recording has no spec.
  if (object["spec"].exists()) *config.mutable_settings() = HashSettings(object);
  record.set_payload(config.SerializeAsString());
}

void ReadMachineConfigNode(const Json& object, v1::Record& record) {
  record.clear_generation();  // It changes with each update, and no rule reads it.
  MachineConfigNode node;
  const Json drained = FindCondition(object["status"], "Drained");
  if (const std::string message = drained["message"].String();
      StatusOf(drained) == "Unknown" && absl::StartsWith(message, "Error"))
    node.set_drain_error(Excerpt(message.substr(0, message.find(" The drain will not be"))));
  record.set_payload(node.SerializeAsString());
}

void ReadConfig(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  Config config;
  config.set_pool_selector(
      ReadCheckedSelector(object["spec"]["machineConfigPoolSelector"], record));
  config.set_selector_is_empty(object["spec"]["machineConfigPoolSelector"].IsObject() &&
                               config.pool_selector().empty());
  if (const int64_t observed = status["observedGeneration"].Int(); observed > 0)
    config.set_observed_generation(observed);
  // The controller appends conditions, so the last one is current. The status of a Failure
  // condition is False in some releases and True in others.
  for (const Json& condition : status["conditions"].Items()) {
    const std::string type = condition["type"].String();
    config.set_reported(true);
    config.clear_failure();
    if (type == "Failure" || (type == "Accepted" && StatusOf(condition) == "False"))
      *config.mutable_failure() = ReadFault(condition);
  }
  for (const Json& finalizer : object["metadata"]["finalizers"].Items()) {
    if (absl::StrContains(finalizer.String(), "-generated-"))
      config.add_generated(finalizer.String());
  }
  const Json suffix =
      object["metadata"]["annotations"]["machineconfiguration.openshift.io/mc-name-suffix"];
  if (suffix.exists()) config.set_suffix(suffix.String());
  record.set_payload(config.SerializeAsString());
}

void ReadClusterVersion(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  ClusterVersion cluster;
  cluster.set_asked_version(object["spec"]["desiredUpdate"]["version"].String());
  cluster.set_asked_image(object["spec"]["desiredUpdate"]["image"].String());
  cluster.set_version(status["desired"]["version"].String());
  cluster.set_image(status["desired"]["image"].String());
  cluster.set_observed_generation(status["observedGeneration"].Int());
  const std::vector<Json> history = status["history"].Items();  // Newest first.
  for (const Json& entry : history) {
    if (cluster.completed().empty() && entry["state"].String() == "Completed")
      cluster.set_completed(entry["version"].String());
  }
  if (!history.empty()) {
    cluster.set_started(history[0]["startedTime"].Seconds());
    cluster.set_finished(history[0]["state"].String() == "Completed" &&
                         cluster.completed() == cluster.version());
  }

  if (const Json available = FindCondition(status, "Available"); StatusOf(available) != "True") {
    *cluster.add_faults() = ReadFault(available);
    cluster.mutable_faults(0)->set_type("Available");
  }
  for (const auto& [type, bad] : {std::pair("ReleaseAccepted", "False"),
                                  std::pair("Progressing", "True"), std::pair("Failing", "True")}) {
    if (const Json condition = FindCondition(status, type); StatusOf(condition) == bad)
      *cluster.add_faults() = ReadFault(condition);
  }
  cluster.set_upgradeable_was_read(true);
  if (const Json condition = FindCondition(status, "Upgradeable"); StatusOf(condition) == "False")
    *cluster.mutable_not_upgradeable() = ReadFault(condition);
  record.set_payload(cluster.SerializeAsString());
}

void ReadInfrastructure(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  Infrastructure infrastructure;
  infrastructure.set_name(status["infrastructureName"].String());
  infrastructure.set_platform(status["platformStatus"]["type"].String());
  infrastructure.set_control_plane_topology(status["controlPlaneTopology"].String());
  record.set_payload(infrastructure.SerializeAsString());
}

}  // namespace rollcall::openshift
