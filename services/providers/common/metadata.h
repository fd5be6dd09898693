#pragma once

#include <string>
#include <utility>
#include <vector>

#include "services/providers/common/provider.h"

namespace rollcall {

// Splits "apps/v1" into {"apps", "v1"}, and "v1" into {"", "v1"}.
std::pair<absl::string_view, absl::string_view> SplitApiVersion(absl::string_view api_version);

// Returns a map's entries sorted by key. APIs return them in any order, and equal objects must
// produce equal records.
std::vector<std::pair<absl::string_view, Json>> SortedFields(const Json& map);

void ReadLabels(const Json& map, v1::Record& record);

// Converts a LabelSelector to the text that Selector::Parse() accepts. Empty if it has no terms.
std::string ReadSelector(const Json& selector);
// Whether `selector` matches `record`. As in the controllers, an empty selector matches nothing.
bool SelectorMatches(const std::string& selector, const v1::Record& record);

// Sets the record's owner from an OwnerReference.
void SetOwner(const Json& reference, v1::Record& record);

// Returns the entry of `status.conditions` with this type. If there is none, exists() is false.
Json FindCondition(const Json& status, absl::string_view type);
// Returns "True", "False" or "Unknown", even if unquoted YAML made the status a boolean. Empty if
// the condition does not exist.
std::string StatusOf(const Json& condition);

// Builds the part of a record that comes from `metadata`. An object in a hand-written file may have
// no uid, in which case one is derived from its kind and name.
v1::Record ReadMetadata(const Json& object, const KindInfo& kind);

// Returns a message saying that `versions` of a kind are not supported, and which versions are.
std::string UnsupportedVersion(const KindInfo& kind, absl::string_view versions);

// Whether Rollcall may keep an annotation. Long or JSON values can be copies of entire objects,
// which may contain secrets.
bool IsShortAnnotation(absl::string_view key, absl::string_view value);

}  // namespace rollcall
