#pragma once

#include <map>
#include <string>
#include <vector>

#include "services/collector/kubernetes/client/discovery.h"

namespace rollcall::kube {

// A kind that discovery may omit.
struct ExpectedKind {
  GroupKind kind;
  std::string plural;
  std::string watched_path;  // The collection's path, if it is being watched.
  bool has_objects = false;  // Some were last known to exist.
  // Look for its CRD even if nothing else suggests that there is one.
  bool check_crd = false;
};

// A kind that is absent has no objects, so a mistake here would report them all as deleted.
// Discovery alone does not prove absence: a server that is starting omits CRDs without an error,
// and a CRD can exist with no version served. This checks each omitted kind, and adds those that
// may still exist to `discovered.failed_groups` or `discovered.unserved`.
void VerifyAbsentKinds(Api& api, const std::vector<ExpectedKind>& expected, Discovered& discovered);

}  // namespace rollcall::kube
