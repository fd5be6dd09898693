#include "services/providers/karpenter/read.h"

#include <cmath>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/providers/common/metadata.h"
#include "services/providers/common/node.h"
#include "services/providers/karpenter/kinds.h"

namespace rollcall::karpenter {
namespace {

// Parses a Kubernetes quantity such as "1500m", "1k" or "16Gi". Returns 0 if it is invalid.
double ParseQuantity(absl::string_view text) {
  double factor = absl::ConsumeSuffix(&text, "m") ? 1e-3 : 1;
  const bool binary = absl::ConsumeSuffix(&text, "i");
  const absl::string_view prefixes = binary ? "KMGTPE" : "kMGTPE";
  if (const size_t power = text.empty() ? std::string::npos : prefixes.find(text.back());
      power != std::string::npos) {
    factor = std::pow(binary ? 1024 : 1000, power + 1);
    text.remove_suffix(1);
  }
  double number = 0;
  return absl::SimpleAtod(text, &number) && std::isfinite(number) ? number * factor : 0;
}

// Returns equal text for templates that Karpenter gives the same hash: list order is ignored, and
// zero values are omitted except in maps.
std::string Canonicalize(const Json& value, bool is_map = false) {
  std::vector<std::string> parts;
  if (value.IsArray()) {
    for (const Json& item : value.Items()) parts.push_back(Canonicalize(item));
    absl::c_sort(parts);
  } else if (value.IsObject()) {
    for (const auto& [key, field] : SortedFields(value)) {
      const std::string text =
          key == "requirements" ? "" : Canonicalize(field, key == "labels" || key == "annotations");
      if (!text.empty() || is_map) parts.push_back(absl::StrCat(key, ":", text));
    }
  } else {
    absl::Duration duration;
    const std::string text = value.String();
    return absl::ParseDuration(text, &duration) ? absl::FormatDuration(duration) : text;
  }
  return parts.empty() ? "" : absl::StrCat("(", absl::StrJoin(parts, ","), ")");
}

// FNV-1a. The hash is stored, so it must be the same in every process.
uint64_t Digest(absl::string_view text) {
  uint64_t digest = 0xcbf29ce484222325;
  for (const char c : text) digest = (digest ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return digest;
}

// Reads the annotation whose key ends in `suffix`, and the matching "-version" annotation.
Hash ReadHash(const Json& object, absl::string_view suffix) {
  const Json annotations = object["metadata"]["annotations"];
  Hash hash;
  for (const auto& [key, value] : SortedFields(annotations)) {
    if (!absl::EndsWith(key, suffix)) continue;
    hash.set_value(value.String());
    hash.set_version(annotations[absl::StrCat(key, "-version")].String());
  }
  return hash;
}

void ReadTemplate(const Json& object, NodePool& pool) {
  const Json node_template = object["spec"]["template"];
  pool.set_template_digest(Digest(Canonicalize(node_template)));
  *pool.mutable_hash() = ReadHash(object, "karpenter.sh/nodepool-hash");

  const Json reference = node_template["spec"]["nodeClassRef"];
  pool.set_class_group(reference["group"].exists()
                           ? reference["group"].String()
                           : std::string(SplitApiVersion(reference["apiVersion"].String()).first));
  pool.set_class_kind(reference["kind"].String());
  pool.set_class_name(reference["name"].String());

  for (const Json& item : node_template["spec"]["requirements"].Items()) {
    Requirement& requirement = *pool.add_requirements();
    requirement.set_key(item["key"].String());
    requirement.set_operation(item["operator"].String());
    for (const Json& value : item["values"].Items()) requirement.add_values(value.String());
  }
  std::vector<absl::string_view> keys;
  for (const auto& [key, value] : SortedFields(node_template["metadata"]["labels"])) {
    keys.push_back(key);
    Requirement& label = *pool.add_labels();
    label.set_key(std::string(key));
    label.add_values(value.String());
  }
  const std::string role = nodes::RoleOf(keys);
  pool.set_role(role.empty() ? "worker" : role);
}

void ReadBudgetsAndLimits(const Json& object, NodePool& pool) {
  const Json budgets = object["spec"]["disruption"]["budgets"];
  if (!budgets.exists()) pool.add_budgets()->set_nodes("10%");
  for (const Json& item : budgets.Items()) {
    const std::vector<Json> reasons = item["reasons"].Items();
    if (!reasons.empty() &&
        absl::c_none_of(reasons, [](const Json& r) { return r.String() == "Drifted"; }))
      continue;
    Budget& budget = *pool.add_budgets();
    budget.set_nodes(item["nodes"].exists() ? item["nodes"].String() : "10%");
    budget.set_schedule(item["schedule"].String());
    budget.set_duration(item["duration"].String());
  }
  for (const auto& [resource, value] : SortedFields(object["spec"]["limits"])) {
    NodePool::Limit& limit = *pool.add_limits();
    limit.set_resource(std::string(resource));
    limit.set_text(value.String());
    limit.set_most(ParseQuantity(limit.text()));
    limit.set_used(ParseQuantity(object["status"]["resources"][resource].String()));
  }
}

void ReadPoolStatus(const Json& status, NodePool& pool) {
  // Ready only lists the conditions that failed, so prefer those conditions' own messages.
  for (const char* type : {"ValidationSucceeded", "NodeClassReady", "Ready"}) {
    const Json condition = FindCondition(status, type);
    if (!condition.exists()) continue;
    if (const Json observed = condition["observedGeneration"]; observed.exists()) {
      pool.set_observed_generation(pool.has_observed_generation()
                                       ? std::min(pool.observed_generation(), observed.Int())
                                       : observed.Int());
    }
    if (!pool.has_ready() || pool.ready().holds()) *pool.mutable_ready() = ReadCondition(condition);
  }
  if (!FindCondition(status, "Ready").exists() && pool.ready().holds()) pool.clear_ready();
  if (const Json condition = FindCondition(status, "NodeRegistrationHealthy"); condition.exists())
    *pool.mutable_registration() = ReadCondition(condition);
  if (const int64_t observed = status["nodeClassObservedGeneration"].Int(); observed > 0)
    pool.set_observed_class_generation(observed);

  // v1beta1 has no node count, but the pool's resources show whether it has any nodes.
  const Json resources = status["resources"];
  const double nodes = std::max({static_cast<double>(status["nodes"].Int()),
                                 ParseQuantity(resources["nodes"].String()),
                                 ParseQuantity(resources["cpu"].String()) > 0 ? 1.0 : 0.0});
  pool.set_nodes(static_cast<int32_t>(std::min(nodes, 1e6)));
}

// Karpenter finds a NodeClaim's pool by its label, so the label overrides the owner reference. That
// reference does not have `controller` set, so it is looked up by kind.
void ReadPoolOfClaim(const Json& object, v1::Record& record) {
  record.clear_owner();
  for (const Json& reference : object["metadata"]["ownerReferences"].Items()) {
    if (reference["kind"].String() == kNodePool.name) SetOwner(reference, record);
  }
  const std::string pool(LabelOf(record, kPoolLabel));
  if (pool.empty() || record.owner().name() == pool) return;
  v1::Record::Owner& owner = *record.mutable_owner();
  owner.set_group(std::string(kGroup));
  owner.set_kind(std::string(kNodePool.name));
  owner.set_name(pool);
  owner.set_uid(absl::StrCat(kGroup, "/", kNodePool.name, "//", pool));
}

}  // namespace

Condition ReadCondition(const Json& condition) {
  Condition result;
  result.set_holds(StatusOf(condition) == "True");
  result.set_fails(StatusOf(condition) == "False");
  result.set_since(condition["lastTransitionTime"].Seconds());
  const std::string reason = condition["reason"].String();
  if (reason != condition["type"].String()) result.set_reason(Excerpt(reason, 100));
  if (!result.holds()) result.set_message(Excerpt(condition["message"].String()));
  return result;
}

void ReadNodePool(const Json& object, v1::Record& record) {
  NodePool pool;
  if (const Json replicas = object["spec"]["replicas"]; replicas.exists())
    pool.set_replicas(replicas.Count());
  ReadTemplate(object, pool);
  ReadBudgetsAndLimits(object, pool);
  ReadPoolStatus(object["status"], pool);
  record.set_payload(pool.SerializeAsString());
}

void ReadNodeClaim(const Json& object, v1::Record& record) {
  const Json status = object["status"];
  ReadPoolOfClaim(object, record);
  record.set_alias(status["providerID"].String());

  NodeClaim claim;
  *claim.mutable_hash() = ReadHash(object, "karpenter.sh/nodepool-hash");
  *claim.mutable_class_hash() = ReadHash(object, "nodeclass-hash");
  claim.set_image(status["imageID"].String());
  claim.set_node(status["nodeName"].String());
  claim.set_has_grace_period(object["spec"]["terminationGracePeriod"].exists());
  for (const Json& item : status["conditions"].Items()) {
    const std::string type = item["type"].String();
    const Condition condition = ReadCondition(item);
    if (type == "Launched") *claim.mutable_launched() = condition;
    if (type == "Registered") *claim.mutable_registered() = condition;
    if (type == "Initialized") *claim.mutable_initialized() = condition;
    if (type == "Drained") *claim.mutable_drained() = condition;
    if (type == "VolumesDetached") *claim.mutable_volumes_detached() = condition;
    if (!condition.holds()) continue;
    if (type == "Drifted") *claim.mutable_drifted() = condition;
    if (type == "DisruptionReason") *claim.mutable_picked() = condition;
    if (type == "InstanceTerminating") claim.set_terminating(true);
  }
  record.set_payload(claim.SerializeAsString());
}

void ReadNodeClass(const Json& object, v1::Record& record) {
  NodeClass node_class;
  *node_class.mutable_hash() = ReadHash(object, "nodeclass-hash");
  const Json observed = FindCondition(object["status"], "Ready")["observedGeneration"];
  if (observed.exists()) node_class.set_observed_generation(observed.Int());
  for (const Json& image : object["status"]["amis"].Items())
    node_class.add_images(image["id"].String());
  // Azure's fields, which it uses only while their conditions are not False.
  const Json status = object["status"];
  if (StatusOf(FindCondition(status, "ImagesReady")) != "False") {
    for (const Json& image : status["images"].Items()) {
      if (image["id"].exists()) node_class.add_images(image["id"].String());
    }
  }
  if (StatusOf(FindCondition(status, "KubernetesVersionReady")) != "False")
    node_class.set_kubernetes_version(status["kubernetesVersion"].String());
  record.set_payload(node_class.SerializeAsString());
}

}  // namespace rollcall::karpenter
