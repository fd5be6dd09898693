#include "services/providers/common/metadata.h"

#include <algorithm>
#include <array>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "services/common/selector.h"

namespace rollcall {
namespace {

using Pairs = google::protobuf::RepeatedPtrField<v1::Record::Pair>;

std::string UidOr(const Json& uid, Kind kind, absl::string_view ns, absl::string_view name) {
  std::string given = uid.String();
  return given.empty() ? absl::StrCat(kind.group, "/", kind.name, "/", ns, "/", name) : given;
}

template <typename Keep>
void ReadPairs(const Json& map, const Keep& keep, Pairs& pairs) {
  for (const auto& [key, json] : SortedFields(map)) {
    std::string value = json.String();
    if (!keep(key, value)) continue;
    v1::Record::Pair& pair = *pairs.Add();
    pair.set_key(std::string(key));
    pair.set_value(std::move(value));
  }
}

bool IsOwnerReference(const Json& reference) {
  if (!reference.IsObject() || !reference["kind"].IsString() || !reference["name"].exists())
    return false;
  const std::string controller = absl::AsciiStrToLower(reference["controller"].Serialize());
  return !reference["uid"].IsObject() && !reference["uid"].IsArray() &&
         absl::c_linear_search(std::array{"null", "true", "false", "\"true\"", "\"false\""},
                               controller);
}

void ReadOwner(const Json& references, v1::Record& record) {
  bool malformed = references.exists() && !references.IsArray();
  // PowerShell writes a list of one as its only item, which still says whose the object is.
  for (const Json& reference : malformed ? std::vector{references} : references.Items()) {
    if (!IsOwnerReference(reference)) {
      malformed = true;
    } else if (reference["controller"].Bool() && !record.has_owner()) {
      SetOwner(reference, record);
    }
  }
  if (!malformed) return;
  MarkMalformed("ownerReferences is not a list of references", record);
  if (!record.has_owner()) record.mutable_owner()->set_uid(std::string(kUnknownOwner));
}

}  // namespace

void SetOwner(const Json& reference, v1::Record& record) {
  v1::Record::Owner& owner = *record.mutable_owner();
  // Drop the version, which in a reference can be older than the owner's.
  owner.set_group(std::string(SplitApiVersion(reference["apiVersion"].String()).first));
  owner.set_kind(reference["kind"].String());
  owner.set_name(reference["name"].String());
  owner.set_uid(
      UidOr(reference["uid"], {owner.group(), owner.kind()}, record.namespace_(), owner.name()));
}

std::string ReadSelector(const Json& selector) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : SortedFields(selector["matchLabels"]))
    terms.push_back(absl::StrCat(key, "=", value.String()));
  for (const Json& term : selector["matchExpressions"].Items()) {
    const std::string key = term["key"].String();
    const std::string operation = absl::AsciiStrToLower(term["operator"].String());
    std::vector<std::string> values;
    for (const Json& value : term["values"].Items()) values.push_back(value.String());
    if (operation == "exists" || operation == "doesnotexist") {
      terms.push_back(operation == "exists" ? key : "!" + key);
    } else {
      terms.push_back(absl::StrCat(key, " ", operation, " (", absl::StrJoin(values, ","), ")"));
    }
  }
  return absl::StrJoin(terms, ",");
}

bool SelectorMatches(const std::string& selector, const v1::Record& record) {
  const absl::StatusOr<Selector> parsed = Selector::Parse(selector);
  return !selector.empty() && parsed.ok() && LabelsMatch(record, *parsed);
}

Json FindCondition(const Json& status, absl::string_view type) {
  for (const Json& condition : status["conditions"].Items()) {
    if (condition["type"].String() == type) return condition;
  }
  return {};
}

std::string StatusOf(const Json& condition) {
  std::string status = condition["status"].String();
  if (!status.empty()) status[0] = absl::ascii_toupper(status[0]);
  return status;
}

std::pair<absl::string_view, absl::string_view> SplitApiVersion(absl::string_view api_version) {
  const size_t slash = api_version.find('/');
  if (slash == absl::string_view::npos) return {"", api_version};
  return {api_version.substr(0, slash), api_version.substr(slash + 1)};
}

std::vector<std::pair<absl::string_view, Json>> SortedFields(const Json& map) {
  auto fields = map.Fields();
  std::stable_sort(fields.begin(), fields.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  return fields;
}

void ReadLabels(const Json& map, v1::Record& record) {
  const auto all = [](absl::string_view /*key*/, absl::string_view /*value*/) { return true; };
  ReadPairs(map, all, *record.mutable_labels());
}

v1::Record ReadMetadata(const Json& object, const KindInfo& kind) {
  const Json metadata = object["metadata"];
  v1::Record record;
  record.set_group(kind.group);
  record.set_kind(kind.name);
  record.set_category(kind.category);
  record.set_format(kRecordFormat);
  record.set_declared(kind.declared);
  record.set_name(metadata["name"].String());
  if (kind.namespaced) {
    const std::string ns = metadata["namespace"].String();
    // A definition does not say whether its kind is namespaced.
    record.set_namespace_(ns.empty() && !kind.declared ? "default" : ns);
  }
  record.set_uid(UidOr(metadata["uid"], kind.kind(), record.namespace_(), record.name()));
  record.set_created(metadata["creationTimestamp"].Seconds());
  record.set_deleting_since(metadata["deletionTimestamp"].Seconds());
  record.set_generation(metadata["generation"].Int());
  ReadOwner(metadata["ownerReferences"], record);
  ReadLabels(metadata["labels"], record);
  if (IsPool(record) || (kind.is_target && kind.category == v1::Record::CATEGORY_SUPPORTING)) {
    ReadPairs(metadata["annotations"], IsShortAnnotation, *record.mutable_annotations());
  }
  return record;
}

std::string UnsupportedVersion(const KindInfo& kind, absl::string_view versions) {
  return absl::StrCat(kind.group, kind.group.empty() ? "" : "/", versions,
                      " is not supported; Rollcall reads ", kind.name, " in ",
                      absl::StrJoin(kind.versions, " and "));
}

bool IsShortAnnotation(absl::string_view key, absl::string_view value) {
  return value.size() <= 256 && !absl::StartsWith(value, "{") &&
         !absl::EndsWith(key, "last-applied-configuration");
}

}  // namespace rollcall
