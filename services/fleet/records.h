#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "rollcall/v1/record.pb.h"
#include "rollcall/v1/target.pb.h"

namespace rollcall {

class Selector;

// An API group and kind name. Both are needed: `Machine` and `Cluster` exist in several groups.
struct Kind {
  absl::string_view group;
  absl::string_view name;

  friend bool operator==(const Kind&, const Kind&) = default;
};

// The highest Record.format that this release's rules understand.
inline constexpr int kRecordFormat = 0;

// A record holds only a few fields of its object, so real records are far below this limit.
inline constexpr size_t kMaxRecordBytes = size_t{2} << 20U;

// The owner's uid in a record whose owner references are malformed. It may belong to any pool.
inline constexpr absl::string_view kUnknownOwner = "?";
// The secondary key of an object that has several pools, if they could not be read. It may have
// any.
inline constexpr absl::string_view kUnknownPools = "?";

inline Kind KindOf(const v1::Record& record) { return {record.group(), record.kind()}; }

// Marks the record as unreadable, for the reason in `problem`. An empty `problem` changes nothing.
void MarkMalformed(std::string problem, v1::Record& record);

// Parses a serialized record. One that does not parse is marked as malformed.
v1::Record DecodeRecord(const std::string& bytes);

// Null if the record has no such label or annotation.
const std::string* FindLabel(const v1::Record& record, absl::string_view key);
const std::string* FindAnnotation(const v1::Record& record, absl::string_view key);

// Empty if the record has no such label or annotation.
absl::string_view LabelOf(const v1::Record& record, absl::string_view key);
absl::string_view AnnotationOf(const v1::Record& record, absl::string_view key);

bool LabelsMatch(const v1::Record& record, const Selector& selector);

// Resolves role aliases: "master" becomes "control-plane". Other names are unchanged.
std::string CanonicalRole(absl::string_view name);

// Whether a cloud `zone` equals `location`, or is in the region `location`.
bool IsZoneOf(const std::string& zone, const std::string& location);

// Whether the object is a provider's pool or cluster.
bool IsPool(const v1::Record& record);

// A whole cluster, whoever manages it. The service makes these records; see engine/clusters/.
inline constexpr Kind kFleetCluster{"rollcall", "FleetCluster"};
inline bool IsFleetCluster(const v1::Record& record) {
  return record.category() == v1::Record::CATEGORY_FLEET_CLUSTER;
}
// Whether the object has a stored verdict and a PoolState.
inline bool HasStoredVerdict(const v1::Record& record) {
  return IsPool(record) || IsFleetCluster(record);
}

// Hash of the record. Comparable only within one process.
size_t Fingerprint(const v1::Record& record);

v1::ObjectRef RefTo(const std::string& source, const v1::Record& record);

// The name as typed on the command line, such as "machinedeployment/workers".
std::string ShortName(absl::string_view kind, absl::string_view name);
inline std::string ShortName(const v1::Record& record) {
  return ShortName(record.kind(), record.name());
}

// An unambiguous name, such as "machineset.cluster.x-k8s.io/a in namespace prod of source eu".
std::string FullName(const v1::ObjectRef& object);

// "kubectl VERB kind.group NAME -n NAMESPACE", safe to paste into a shell.
std::string KubectlCommand(absl::string_view verb, const v1::Record& record);

}  // namespace rollcall
