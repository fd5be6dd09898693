#pragma once

#include <vector>

#include "services/engine/verdicts/query.h"
#include "services/server/history/history.h"

namespace rollcall {

// Like Matcher::Matches(), but a fleet cluster also matches by the name and source of any member.
bool Matches(const Matcher& matcher, const std::string& source, const v1::Record& record,
             const AccessScope& access);

// Returns the objects with the matcher's kinds and name that the reader may see, including deleted
// ones.
absl::StatusOr<std::vector<KnownObject>> FindCandidates(const HistoryReader& history_reader,
                                                        const Matcher& matcher,
                                                        const AccessScope& access);

// Returns the objects whose last record matches the target, or NOT_FOUND if there are none.
absl::StatusOr<std::vector<KnownObject>> FindRoots(const HistoryReader& history_reader,
                                                   const v1::Target& target,
                                                   const AccessScope& access);

// Returns INVALID_ARGUMENT for an object that has no stored verdicts, such as a machine or a
// Deployment.
absl::Status CheckIsPool(const v1::Record& record);

// Whether the object is in the target's source, namespace, location and cluster.
bool IsWithinTarget(const v1::Target& target, const v1::ObjectRef& object);

// Fails if the target's kind is neither known here nor that of any stored object.
absl::Status CheckKindExists(const HistoryReader& history_reader, const Matcher& matcher);

}  // namespace rollcall
