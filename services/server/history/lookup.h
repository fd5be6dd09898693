#pragma once

#include <vector>

#include "services/engine/verdicts/query.h"
#include "services/server/history/history.h"

namespace rollcall {

// The objects of the matcher's kinds and name that the reader may see, deleted ones included.
absl::StatusOr<std::vector<KnownObject>> FindCandidates(const HistoryReader& history_reader,
                                                        const Matcher& matcher,
                                                        const AccessScope& access);

// Those that the target picked when last seen. NOT_FOUND if there is none.
absl::StatusOr<std::vector<KnownObject>> FindRoots(const HistoryReader& history_reader,
                                                   const v1::Target& target,
                                                   const AccessScope& access);

// INVALID_ARGUMENT for a machine, a Deployment or the like, of which no verdicts are stored.
absl::Status CheckIsPool(const v1::Record& record);

// Whether the object is in the target's source, namespace, location and cluster.
bool IsAnnotate(const v1::Target& target, const v1::ObjectRef& object);

}  // namespace rollcall
