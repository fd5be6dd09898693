#pragma once

#include <string>
#include <utility>
#include <vector>

#include "services/providers/provider.h"

namespace rollcall {

// "apps/v1" as {"apps", "v1"}, and "v1" as {"", "v1"}.
std::pair<absl::string_view, absl::string_view> SplitApiVersion(absl::string_view api_version);

// A map's entries by key. APIs give them in any order, and equal objects must make equal records.
std::vector<std::pair<absl::string_view, Json>> SortedFields(const Json& map);

void ReadLabels(const Json& map, v1::Record& record);

// The part of a record that comes from `metadata`. An object in a hand-written file may lack a uid,
// and is then given one made of its kind and name.
v1::Record ReadEnvelope(const Json& object, const KindInfo& kind);

// Says that `versions` of a kind cannot be read, and which can.
std::string UnsupportedVersion(const KindInfo& kind, absl::string_view versions);

// Whether an annotation is one that Rollcall may keep. The others are copies of whole objects,
// which may hold secrets.
bool IsShortAnnotation(absl::string_view key, absl::string_view value);

}  // namespace rollcall
