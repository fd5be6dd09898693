#pragma once

// Finds the updates of a cluster or node group. Its own status hides one that has just been
// accepted, and one that has failed.

#include <string>

#include "eks/payload.pb.h"
#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::eks {

// An unknown status counts as running.
bool IsRunning(const Update& update);
bool HasFailed(const Update& update);
// Whether it replaces a control plane or nodes.
bool IsVersionUpdate(const Update& update);

struct Updates {
  View::Objects all;  // Oldest first, and running ones last.
  // Version updates in files that may be this owner's or another's, in the same order.
  View::Objects possible;

  // The newest update, or version update. Null if there is none.
  const Object* Last() const { return all.empty() ? nullptr : all.back(); }
  const Object* LastVersionUpdate() const;
  // Prefers a version update. Null if none is running.
  const Object* Running() const;
  bool IsUpgrading() const;
};

// Also warns if the updates of `owner` were not read.
Updates UpdatesOf(View& view, const Object& owner, Findings& findings);

// Reports the running updates in files that may be anyone's, and those that files name but do not
// describe.
void CheckUpdatesInFiles(View& view, Findings& findings);

// Adds the update's start, state and errors to `finding`.
Finding& DescribeUpdate(const Object& update, Finding& finding);

}  // namespace rollcall::eks
