#pragma once

// Kubernetes Events. Each provider that needs some lists EventKind() among its kinds, and selects
// its own with a field selector and ShouldKeep().

#include <string>

#include "common/event.pb.h"
#include "services/providers/common/provider.h"

namespace rollcall {

inline constexpr Kind kEvent{"", "Event"};

KindInfo EventKind();

// The secondary key of the Events about an object.
std::string EventKey(absl::string_view kind, absl::string_view ns, absl::string_view name);

// Sets the record's payload, which is an Event, and its secondary key.
void ReadEvent(const Json& object, v1::Record& record);

}  // namespace rollcall
