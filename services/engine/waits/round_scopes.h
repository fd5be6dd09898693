#pragma once

// Converts the scopes of a confirmation round to a request, and back.

#include <set>

#include "rollcall/v1/sync.pb.h"
#include "services/fleet/view.h"

namespace rollcall {

// Has one entry for each kind and namespace, since an older collector lists all of it for each.
v1::ConfirmationRequest ToConfirmationRequest(const std::set<Scope>& scopes);

std::set<Scope> ScopesOf(const v1::ConfirmationRequest& request);

}  // namespace rollcall
