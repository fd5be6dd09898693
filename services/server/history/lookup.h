#pragma once

#include <vector>

#include "services/engine/verdicts/query.h"
#include "services/server/history/history.h"

namespace rollcall {

// The objects of the matcher's kinds and name that the reader may see, deleted ones included.
absl::StatusOr<std::vector<KnownObject>> FindCandidates(const Archive& archive,
                                                        const Matcher& matcher,
                                                        const Clearance& clearance);

// Those that the target picked when last seen. NOT_FOUND if there is none.
absl::StatusOr<std::vector<KnownObject>> FindRoots(const Archive& archive, const v1::Target& target,
                                                   const Clearance& clearance);

// INVALID_ARGUMENT for a machine, a Deployment or the like, of which no verdicts are stored.
absl::Status CheckIsPool(const v1::Record& record);

// Whether the object is in the target's source, namespace, location and cluster.
bool IsWithin(const v1::Target& target, const v1::ObjectRef& object);

}  // namespace rollcall
