#include "services/fleet/records.h"

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/common/selector.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

const std::string* FindPair(const google::protobuf::RepeatedPtrField<v1::Record::Pair>& pairs,
                            absl::string_view key) {
  for (const v1::Record::Pair& pair : pairs) {
    if (pair.key() == key) return &pair.value();
  }
  return nullptr;
}

std::string QualifiedKind(absl::string_view group, absl::string_view kind) {
  return absl::StrCat(absl::AsciiStrToLower(kind), group.empty() ? "" : ".", group);
}

}  // namespace

void MarkMalformed(std::string problem, v1::Record& record) {
  if (problem.empty()) return;
  record.set_problem(std::move(problem));
  record.set_problem_kind(v1::Record::PROBLEM_KIND_MALFORMED);
}

v1::Record DecodeRecord(const std::string& bytes) {
  v1::Record record;
  if (!record.ParseFromString(bytes)) MarkMalformed("its text is not UTF-8", record);
  return record;
}

const std::string* FindLabel(const v1::Record& record, absl::string_view key) {
  return FindPair(record.labels(), key);
}

const std::string* FindAnnotation(const v1::Record& record, absl::string_view key) {
  return FindPair(record.annotations(), key);
}

absl::string_view LabelOf(const v1::Record& record, absl::string_view key) {
  const std::string* value = FindLabel(record, key);
  return value != nullptr ? absl::string_view(*value) : "";
}

absl::string_view AnnotationOf(const v1::Record& record, absl::string_view key) {
  const std::string* value = FindAnnotation(record, key);
  return value != nullptr ? absl::string_view(*value) : "";
}

std::string CanonicalRole(absl::string_view name) {
  return std::string(name == "master" ? "control-plane" : name);
}

bool LabelsMatch(const v1::Record& record, const Selector& selector) {
  return selector.Matches([&record](absl::string_view key) { return FindLabel(record, key); });
}

bool IsZoneOf(const std::string& zone, const std::string& location) {
  return zone == location || zone.starts_with(location + "-");
}

bool IsPool(const v1::Record& record) {
  return record.category() == v1::Record::CATEGORY_POOL ||
         record.category() == v1::Record::CATEGORY_CLUSTER;
}

size_t Fingerprint(const v1::Record& record) { return absl::HashOf(record.SerializeAsString()); }

v1::ObjectRef RefTo(const std::string& source, const v1::Record& record) {
  v1::ObjectRef ref;
  ref.set_source(source);
  ref.set_group(record.group());
  ref.set_kind(record.kind());
  ref.set_location(record.location());
  ref.set_cluster(record.cluster());
  ref.set_namespace_(record.namespace_());
  ref.set_name(record.name());
  ref.set_uid(record.uid());
  return ref;
}

std::string ShortName(absl::string_view kind, absl::string_view name) {
  return absl::StrCat(absl::AsciiStrToLower(kind), name.empty() ? "" : "/", name);
}

std::string FullName(const v1::ObjectRef& object) {
  std::string name = ShortName(QualifiedKind(object.group(), object.kind()), object.name());
  if (!object.location().empty()) {
    // For a cloud object, the namespace is a project, an account or a subscription.
    absl::StrAppend(&name, " of cluster ", object.cluster(), " in ", object.namespace_(),
                    object.namespace_().empty() ? "" : "/", object.location());
  } else if (!object.namespace_().empty()) {
    absl::StrAppend(&name, " in namespace ", object.namespace_());
  }
  if (!object.source().empty()) absl::StrAppend(&name, " of source ", object.source());
  return name;
}

std::string KubectlCommand(absl::string_view verb, const v1::Record& record) {
  // In the KIND/NAME form, a name that begins with a dash cannot be parsed as a flag.
  std::string command = absl::StrCat(
      "kubectl ", verb, " ",
      ShellQuote(ShortName(QualifiedKind(record.group(), record.kind()), record.name())));
  if (!record.namespace_().empty()) {
    absl::StrAppend(&command, " -n ", ShellQuote(record.namespace_()));
  }
  return command;
}

}  // namespace rollcall
