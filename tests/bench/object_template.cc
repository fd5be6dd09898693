#include "tests/bench/object_template.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "cluster_api/payload.pb.h"
#include "services/common/files.h"
#include "services/common/text.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::bench {
namespace {

using testing::json;

// Object names in the recording. Each is replaced by text of the same length.
constexpr const char* kPool = "workers";
constexpr const char* kSet = "workers-rp7lr";
constexpr const char* kMachine = "workers-rp7lr-hlx8p";

void Resize(json& value, int size) {
  for (const auto& field : value.items()) {
    if (field.value().is_object()) Resize(field.value(), size);
    if (field.key().ends_with("eplicas") && field.value() == 3) field.value() = size;
  }
}

std::string RecordOf(const json& object) {
  return testing::ReadText(object.dump()).events.at(0).put.at(0).SerializeAsString();
}

v1::Record Parse(const std::string& bytes) {
  v1::Record record;
  record.ParseFromString(bytes);
  return record;
}

std::string Uid(int kind, int pool, int machine) {
  const uint64_t a = absl::HashOf(kind, pool, machine);
  const uint64_t b = absl::HashOf(a);
  return absl::StrFormat("%08x-%04x-%04x-%04x-%012x", a >> 32U, a >> 16U & 0xffffU, a & 0xffffU,
                         b >> 48U, b & 0xffffffffffffU);
}

}  // namespace

ObjectTemplate::ObjectTemplate(int pool_size) : pool_size_(pool_size) {
  const std::string text =
      testing::Must(ReadTextFile(testing::RecordingPath("cluster-api/v1beta2-rolling-upgrade")));
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    json object = json::parse(line)["object"];
    const std::string kind = object["kind"];
    const std::string name = object["metadata"]["name"];
    if (kind == "Event" || (kind != "Cluster" && name != kPool && name != kSet && name != kMachine))
      continue;
    Resize(object, pool_size);
    json_[kind] = object.dump();
    records_[kind] = RecordOf(object);
    if (kind != "Machine" || (!stage_records_.empty() && stage_records_.back() == records_[kind]))
      continue;
    stage_records_.push_back(records_[kind]);
    json_bytes_per_stage_ += (line.size() - json_bytes_per_stage_) / stage_records_.size();
  }
  for (const char* kind : {"MachineDeployment", "MachineSet", "Machine"})
    uids_.push_back(Parse(records_.at(kind)).uid());
}

std::string ObjectTemplate::PoolName(int pool) { return absl::StrFormat("w%06d", pool); }

std::string ObjectTemplate::Copy(const std::string& text, int pool, int machine) const {
  return absl::StrReplaceAll(text, {{kPool, PoolName(pool)},
                                    {"hlx8p", absl::StrFormat("%05x", machine * 40503 % 0x100000)},
                                    {uids_[0], Uid(0, pool, 0)},
                                    {uids_[1], Uid(1, pool, 0)},
                                    {uids_[2], Uid(2, pool, machine)}});
}

v1::Record ObjectTemplate::Cluster() const { return Parse(records_.at("Cluster")); }

std::vector<v1::Record> ObjectTemplate::Pool(int pool) const {
  return {Parse(Copy(records_.at("MachineDeployment"), pool, 0)),
          Parse(Copy(records_.at("MachineSet"), pool, 0))};
}

v1::Record ObjectTemplate::Machine(int pool, int machine, int stage) const {
  v1::Record record = Parse(Copy(stage_records_.at(stage), pool, machine));
  // Identical timestamps would compress better than real ones.
  const auto earlier = [&](int64_t time) {
    return time == 0 ? 0 : time - static_cast<int64_t>(absl::HashOf(pool, machine) % 600);
  };
  cluster_api::Machine payload;
  payload.ParseFromString(record.payload());
  record.set_created(earlier(record.created()));
  payload.set_phase_since(earlier(payload.phase_since()));
  payload.set_healthy_since(earlier(payload.healthy_since()));
  for (cluster_api::Fault& fault : *payload.mutable_faults())
    fault.set_since(earlier(fault.since()));
  record.set_payload(payload.SerializeAsString());
  return record;
}

testing::Snapshot ObjectTemplate::Objects(const std::string& ns, int pool) const {
  testing::Snapshot objects(ns);
  const auto add = [&](const char* kind, int machine) {
    json& object = objects.all().emplace_back(json::parse(Copy(json_.at(kind), pool, machine)));
    object["metadata"]["namespace"] = ns;
    for (const char* field : {"resourceVersion", "finalizers"}) object["metadata"].erase(field);
  };
  for (const char* kind : {"Cluster", "MachineDeployment", "MachineSet"}) add(kind, 0);
  for (int machine = 0; machine < pool_size_; ++machine) add("Machine", machine);
  return objects;
}

json ObjectTemplate::Node(int pool, int machine) const {
  json node = json::parse(Copy(json_.at("Node"), pool, machine));
  node["metadata"].erase("resourceVersion");
  return node;
}

}  // namespace rollcall::bench
