#pragma once

// The words of each notification. These set neither its ID nor its cluster.

#include <string>

#include <absl/time/time.h>

#include "rollcall/v1/clusters.pb.h"
#include "rollcall/v1/notification.pb.h"
#include "rollcall/v1/past.pb.h"

namespace rollcall {

// The dashboard's page on a pool, a cluster or a source, relative to the dashboard's address.
std::string PagePath(const v1::ObjectRef& object);

// For a verdict that is STALLED or HELD.
v1::Notification StuckMessage(const v1::Verdict& verdict, absl::Time time);
v1::Notification MachineFailedMessage(const v1::Verdict& verdict, absl::Time time);
// For a rollout that has begun or ended.
v1::Notification RolloutMessage(const v1::Rollout& rollout);
// `verdict` is the one of its verdicts that the message names.
v1::Notification WaitFailedMessage(const v1::FinishedWait& wait, const v1::Verdict& verdict);
v1::Notification SourceSilentMessage(const std::string& source, absl::Time last_heard,
                                     absl::Time time);
v1::Notification SupportEndingMessage(const v1::FleetCluster& cluster, absl::Time time);
// The end of the condition that `began` announced. `state` is unset if that has no verdict.
v1::Notification RecoveredMessage(v1::Notification began, v1::State state, absl::Time time);
// The same, because its object no longer exists.
v1::Notification GoneMessage(v1::Notification began, absl::Time time);

// A complete notification about a made-up pool.
v1::Notification SampleMessage(const std::string& external_url, absl::Time time);

}  // namespace rollcall
