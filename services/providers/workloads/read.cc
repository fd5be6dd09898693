#include "services/providers/workloads/read.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include "services/common/text.h"
#include "services/providers/common/drain.h"
#include "services/providers/common/metadata.h"

namespace rollcall::workloads {
namespace {

// For counters, which unlike a size may be negative.
int32_t Counter(const Json& value) { return static_cast<int32_t>(value.Int()); }

void AddRequirement(absl::string_view key, const std::string& value, bool is_field,
                    DaemonSet::Term& term) {
  DaemonSet::Requirement& requirement = *term.add_requirements();
  requirement.set_key(std::string(key));
  requirement.set_operation("In");
  requirement.add_values(value);
  requirement.set_is_field(is_field);
}

void ReadPlacement(const Json& spec, DaemonSet& daemon_set) {
  for (const auto& [key, value] : SortedFields(spec["nodeSelector"]))
    AddRequirement(key, value.String(), /*is_field=*/false, *daemon_set.mutable_required());
  if (const std::string node = spec["nodeName"].String(); !node.empty())
    AddRequirement("metadata.name", node, /*is_field=*/true, *daemon_set.mutable_required());

  const Json affinity =
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (const Json& item : affinity["nodeSelectorTerms"].Items()) {
    DaemonSet::Term& term = *daemon_set.add_affinity();
    for (const absl::string_view list : {"matchExpressions", "matchFields"}) {
      for (const Json& expression : item[list].Items()) {
        DaemonSet::Requirement& requirement = *term.add_requirements();
        requirement.set_key(expression["key"].String());
        requirement.set_operation(expression["operator"].String());
        requirement.set_is_field(list == "matchFields");
        for (const Json& value : expression["values"].Items())
          requirement.add_values(value.String());
      }
    }
  }
}

void ReadTolerations(const Json& spec, DaemonSet& daemon_set) {
  for (const Json& item : spec["tolerations"].Items()) {
    DaemonSet::Toleration& toleration = *daemon_set.add_tolerations();
    toleration.set_key(item["key"].String());
    toleration.set_value(item["value"].String());
    toleration.set_effect(item["effect"].String());
    toleration.set_any_value(item["operator"].String() == "Exists");
  }
  const auto add_as_controller = [&daemon_set](const char* name, const char* effect) {
    DaemonSet::Toleration& toleration = *daemon_set.add_tolerations();
    toleration.set_key(absl::StrCat("node.kubernetes.io/", name));
    toleration.set_effect(effect);
    toleration.set_any_value(true);
  };
  for (const char* name : {"not-ready", "unreachable"}) add_as_controller(name, "NoExecute");
  for (const char* name : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"})
    add_as_controller(name, "NoSchedule");
  if (spec["hostNetwork"].Bool()) add_as_controller("network-unavailable", "NoSchedule");
}

Rollout ReadRollout(const Json& object) {
  Rollout rollout;
  rollout.set_observed_generation(object["status"]["observedGeneration"].Int());
  rollout.set_on_delete(object["spec"]["updateStrategy"]["type"].String() == "OnDelete");
  return rollout;
}

// Since Karpenter 1.12, the value can also be a duration from the pod's start.
void ReadProtection(const Json& object, Pod& pod) {
  const std::string value = object["metadata"]["annotations"][kDoNotDisrupt].String();
  absl::Duration duration;
  if (value == "true") {
    pod.set_protected_until(0);
  } else if (absl::ParseDuration(value, &duration) && duration > absl::ZeroDuration() &&
             duration < absl::InfiniteDuration()) {
    const int64_t start = object["status"]["startTime"].Seconds();
    pod.set_protected_until(start == 0 ? 0 : start + absl::ToInt64Seconds(duration));
  }
}

bool ToleratesDisruption(const Json& toleration) {
  const std::string key = toleration["key"].String();
  const std::string effect = toleration["effect"].String();
  return (key.empty() || key == "karpenter.sh/disrupted") &&
         (effect.empty() || effect == "NoSchedule") && toleration["value"].String().empty();
}

std::string WhyWaiting(const Json& status) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : status[list].Items()) {
      const std::string reason = container["state"]["waiting"]["reason"].String();
      if (!reason.empty()) return Excerpt(reason, 100);
    }
  }
  return "";
}

v1::Record NewRecord(Kind kind, const v1::Record& metadata, const Pod& pod) {
  v1::Record record = metadata;
  record.set_group(std::string(kind.group));
  record.set_kind(std::string(kind.name));
  record.set_uid(absl::StrCat(metadata.uid(), "/", kind.name));
  record.set_payload(pod.SerializeAsString());
  return record;
}

}  // namespace

void ReadBudget(const Json& object, v1::Record& record) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  Budget budget;
  // In policy/v1beta1, an empty selector matches nothing.
  const std::string selector = ReadSelector(spec["selector"]);
  if (spec["selector"].exists() && (!selector.empty() || record.version() != "v1beta1"))
    budget.set_selector(selector);
  for (const char* field : {"minAvailable", "maxUnavailable"}) {
    if (spec[field].exists())
      budget.set_limit(absl::StrCat(field, " ", Excerpt(spec[field].String(), 20)));
  }
  budget.set_always_allows_unhealthy(spec["unhealthyPodEvictionPolicy"].String() == "AlwaysAllow");
  budget.set_observed(status.exists() && status["observedGeneration"].Int() >= record.generation());
  budget.set_disruptions_allowed(Counter(status["disruptionsAllowed"]));
  budget.set_current_healthy(Counter(status["currentHealthy"]));
  budget.set_desired_healthy(Counter(status["desiredHealthy"]));
  budget.set_expected_pods(Counter(status["expectedPods"]));
  budget.set_disrupted_pods(static_cast<int32_t>(status["disruptedPods"].Fields().size()));
  if (const Json allowed = FindCondition(status, "DisruptionAllowed");
      allowed["reason"].String() == "SyncFailed")
    budget.set_sync_error(Excerpt("SyncFailed: " + allowed["message"].String(), 300));
  record.clear_labels();
  record.set_alias(record.namespace_());
  record.set_payload(budget.SerializeAsString());
}

void ReadAttachment(const Json& object, v1::Record& record) {
  Attachment attachment;
  const std::string volume = object["spec"]["source"]["persistentVolumeName"].String();
  attachment.set_volume(volume.empty() ? record.name() : volume);
  attachment.set_error(Excerpt(object["status"]["detachError"]["message"].String(), 300));
  record.set_alias(object["spec"]["nodeName"].String());
  record.set_payload(attachment.SerializeAsString());
}

void ReadStatefulSet(const Json& object, v1::Record& record) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  StatefulSet set;
  Rollout& rollout = *set.mutable_rollout() = ReadRollout(object);
  rollout.set_desired(spec["replicas"].exists() ? spec["replicas"].Count() : 1);
  rollout.set_total(Counter(status["replicas"]));
  rollout.set_updated(Counter(status["updatedReplicas"]));
  rollout.set_available(Counter(status["availableReplicas"]));
  set.set_partition(spec["updateStrategy"]["rollingUpdate"]["partition"].Count());
  record.set_payload(set.SerializeAsString());
}

void ReadDaemonSet(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  DaemonSet daemon_set;
  Rollout& rollout = *daemon_set.mutable_rollout() = ReadRollout(object);
  rollout.set_desired(Counter(status["desiredNumberScheduled"]));
  rollout.set_total(Counter(status["currentNumberScheduled"]));
  rollout.set_updated(Counter(status["updatedNumberScheduled"]));
  rollout.set_available(Counter(status["numberAvailable"]));
  daemon_set.set_selector(ReadSelector(object["spec"]["selector"]));
  daemon_set.set_template_generation(
      object["metadata"]["annotations"]["deprecated.daemonset.template.generation"].String());
  ReadPlacement(object["spec"]["template"]["spec"], daemon_set);
  ReadTolerations(object["spec"]["template"]["spec"], daemon_set);
  record.set_payload(daemon_set.SerializeAsString());
}

std::vector<v1::Record> ReadPod(const Json& object, const v1::Record& metadata) {
  const Json status = object["status"];
  const std::string phase = status["phase"].String();
  Pod pod;
  pod.set_node(object["spec"]["nodeName"].String());
  pod.set_ready(StatusOf(FindCondition(status, "Ready")) == "True");
  pod.set_pending(phase == "Pending");
  pod.set_finished(phase == "Succeeded" || phase == "Failed");
  if (pod.node().empty() || (pod.finished() && metadata.deleting_since() == 0)) return {};

  std::vector<v1::Record> records;
  if (metadata.owner().kind() == kDaemonSet.name) {
    Pod of_daemon = pod;
    of_daemon.set_waiting(WhyWaiting(status));
    v1::Record& record = records.emplace_back(NewRecord(kDaemonPod, metadata, of_daemon));
    record.set_alias(absl::StrCat(metadata.owner().uid(), "/", pod.node()));
    auto& labels = *record.mutable_labels();
    const auto is_unused = [](const v1::Record::Pair& label) {
      return label.key() != kTemplateGenerationLabel && label.key() != kRevisionLabel;
    };
    labels.erase(std::remove_if(labels.begin(), labels.end(), is_unused), labels.end());
  }

  pod.set_mirror(object["metadata"]["annotations"]["kubernetes.io/config.mirror"].exists());
  pod.set_tolerates_disruption(
      absl::c_any_of(object["spec"]["tolerations"].Items(), ToleratesDisruption));
  ReadProtection(object, pod);
  for (const Json& finalizer : object["metadata"]["finalizers"].Items()) {
    if (metadata.deleting_since() != 0) pod.add_finalizers(finalizer.String());
  }
  records.emplace_back(NewRecord(kBoundPod, metadata, pod)).set_alias(pod.node());
  return records;
}

}  // namespace rollcall::workloads
