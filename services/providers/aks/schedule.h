#pragma once

// Works out when a maintenance schedule allows automatic upgrades.

#include <optional>

#include <absl/time/time.h>

#include "aks/payload.pb.h"
#include "rollcall/v1/rollout.pb.h"

namespace rollcall::aks {

struct Window {
  absl::Time start;
  absl::Time end;
};

// The first window that ends after `time`, without its forbidden days. Returns nullopt if the
// schedule is not understood, or has no window within three years.
std::optional<Window> NextWindow(const Schedule& schedule, absl::Time time);

// The windows and forbidden days between two times, clipped to that interval.
v1::Maintenance MaintenanceBetween(const Schedule& schedule, absl::Time from, absl::Time to);

}  // namespace rollcall::aks
