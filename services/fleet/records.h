#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "rollcall/v1/record.pb.h"
#include "rollcall/v1/target.pb.h"

namespace rollcall {

class Selector;

// A kind is a group and a name: `Machine` and `Cluster` each exist in several groups.
struct Kind {
  absl::string_view group;
  absl::string_view name;

  friend bool operator==(const Kind&, const Kind&) = default;
};

// The highest Record.format that this release's rules understand.
inline constexpr int kRecordFormat = 0;

// A record is a small part of its object, so this is far more than any needs.
inline constexpr size_t kMaxRecordBytes = size_t{2} << 20U;

inline Kind KindOf(const v1::Record& record) { return {record.group(), record.kind()}; }

// Marks the record as unreadable, for the reason in `problem`. An empty `problem` changes nothing.
void MarkMalformed(std::string problem, v1::Record& record);

// Parses a serialized record. One that does not parse is marked as malformed.
v1::Record DecodeRecord(const std::string& bytes);

// Null if the record has no such label or annotation.
const std::string* FindLabel(const v1::Record& record, absl::string_view key);
const std::string* FindAnnotation(const v1::Record& record, absl::string_view key);

// Empty if it has none.
absl::string_view LabelOf(const v1::Record& record, absl::string_view key);
absl::string_view AnnotationOf(const v1::Record& record, absl::string_view key);

bool LabelsMatch(const v1::Record& record, const Selector& selector);

// The role that `name` stands for: "master" is "control-plane".
std::string RoleNamed(absl::string_view name);

// Whether a cloud's `zone` is `location`, or lies in it.
bool IsZoneOf(const std::string& zone, const std::string& location);

// Whether the object has a verdict and a memory of its own.
bool IsPool(const v1::Record& record);

// Equal for equal records. Valid within one process.
size_t Fingerprint(const v1::Record& record);

v1::ObjectRef RefTo(const std::string& source, const v1::Record& record);

// "machinedeployment/workers": what a person would type.
std::string ShortName(absl::string_view kind, absl::string_view name);
inline std::string ShortName(const v1::Record& record) {
  return ShortName(record.kind(), record.name());
}

// "machineset.cluster.x-k8s.io/a in namespace prod of source eu": enough to tell it from any other.
std::string FullName(const v1::ObjectRef& object);

// "kubectl VERB kind.group NAME -n NAMESPACE", safe to paste into a shell.
std::string KubectlCommand(absl::string_view verb, const v1::Record& record);

}  // namespace rollcall
