#include "tests/support/snapshot.h"

#include "services/common/times.h"

namespace rollcall::testing {

absl::Time Now() { return *ParseRfc3339(kNow); }
std::string MinutesAgo(int minutes) { return FormatUtc(Now() - absl::Minutes(minutes)); }

void PutCondition(json& status, const json& condition) {
  json& conditions = status["conditions"];
  for (json& existing : conditions) {
    if (existing["type"] != condition["type"]) continue;
    existing = condition;
    return;
  }
  conditions.push_back(condition);
}

json& Snapshot::operator[](const std::string& name) {
  for (json& object : objects_) {
    const std::string object_name = object["metadata"]["name"];
    if (object_name == name || object["kind"].get<std::string>() + "/" + object_name == name)
      return object;
  }
  throw std::runtime_error("no object is named " + name);
}

void Snapshot::Remove(const std::string& name) {
  const json* target = &(*this)[name];
  objects_.remove_if([target](const json& object) { return &object == target; });
}

void Snapshot::RemoveKind(const std::string& kind) {
  objects_.remove_if([&kind](const json& object) { return object["kind"] == kind; });
}

std::string Snapshot::AsList() const {
  return json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects_}}.dump(2);
}

json& Snapshot::AddObject(const std::string& api_version, const std::string& kind,
                          const std::string& name, const std::string& fields,
                          const std::string& ns) {
  json object = {{"apiVersion", api_version},
                 {"kind", kind},
                 {"metadata",
                  {{"name", name},
                   {"uid", "uid-" + kind + "-" + name},
                   {"generation", 1},
                   {"creationTimestamp", MinutesAgo(kADay)}}}};
  if (!ns.empty()) object["metadata"]["namespace"] = ns;
  object.merge_patch(json::parse(fields));
  return objects_.emplace_back(std::move(object));
}

json& Snapshot::AddReadyNode(const std::string& name, const json& labels,
                             const std::string& kubelet) {
  json& node = AddObject("v1", "Node", name);
  node["metadata"]["labels"] = labels;
  node["spec"]["providerID"] = "test:///" + name;
  node["status"]["nodeInfo"]["kubeletVersion"] = kubelet;
  SetCondition("Node/" + name, "Ready", "True", "KubeletReady", "", kADay);
  return node;
}

void Snapshot::Patch(const std::string& name, const std::string& fields) {
  (*this)[name].merge_patch(json::parse(fields));
}

void Snapshot::SetCondition(const std::string& name, const std::string& type,
                            const std::string& status, const std::string& reason,
                            const std::string& message, int minutes_ago) {
  json& object = (*this)[name];
  json condition = {{"type", type},
                    {"status", status},
                    {"reason", reason.empty() ? type : reason},
                    {"message", message},
                    {"lastTransitionTime", MinutesAgo(minutes_ago)}};
  const std::string api_version = object["apiVersion"];
  if (api_version.starts_with("karpenter.") && api_version.ends_with("/v1"))
    condition["observedGeneration"] = object["metadata"]["generation"];
  PutCondition(object["status"], condition);
}

void Snapshot::BeginDeletion(const std::string& name, int minutes_ago) {
  (*this)[name]["metadata"]["deletionTimestamp"] = MinutesAgo(minutes_ago);
}

json Snapshot::ReferenceTo(const std::string& name, bool controller) {
  const json& owner = (*this)[name];
  json reference = {{"apiVersion", owner["apiVersion"]},
                    {"kind", owner["kind"]},
                    {"name", owner["metadata"]["name"]},
                    {"uid", owner["metadata"]["uid"]}};
  if (controller) reference["controller"] = true;
  return reference;
}

}  // namespace rollcall::testing
