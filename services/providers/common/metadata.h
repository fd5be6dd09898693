#pragma once

#include <string>
#include <utility>
#include <vector>

#include "services/providers/common/provider.h"

namespace rollcall {

// "apps/v1" as {"apps", "v1"}, and "v1" as {"", "v1"}.
std::pair<absl::string_view, absl::string_view> SplitApiVersion(absl::string_view api_version);

// A map's entries by key. APIs give them in any order, and equal objects must make equal records.
std::vector<std::pair<absl::string_view, Json>> SortedFields(const Json& map);

void ReadLabels(const Json& map, v1::Record& record);

// A LabelSelector in the form that Selector::Parse() reads. Empty if it has no terms.
std::string ReadSelector(const Json& selector);
// Whether such a selector picks `record`. As in the controllers, an empty one picks nothing.
bool Selects(const std::string& selector, const v1::Record& record);

// Makes the object of `reference` the record's owner.
void SetOwner(const Json& reference, v1::Record& record);

// The entry of this type in `status.conditions`; it does not exist if there is none.
Json FindCondition(const Json& status, absl::string_view type);
// "True", "False" or "Unknown", also where YAML has lost the quotes; empty if it does not exist.
std::string StatusOf(const Json& condition);

// The part of a record that comes from `metadata`. An object in a hand-written file may lack a uid,
// and is then given one made of its kind and name.
v1::Record ReadMetadata(const Json& object, const KindInfo& kind);

// Says that `versions` of a kind cannot be read, and which can.
std::string UnsupportedVersion(const KindInfo& kind, absl::string_view versions);

// Whether an annotation is one that Rollcall may keep. The others are copies of whole objects,
// which may hold secrets.
bool IsShortAnnotation(absl::string_view key, absl::string_view value);

}  // namespace rollcall
