#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "rollcall/v1/notification.pb.h"
#include "services/server/notify/routes_file.h"

namespace rollcall {

// Decides which of a route's events are queued, and when: each condition once, no cluster that
// repeats its pool, and only so many for an object that flaps. It does no I/O, and has no state but
// the RouteState.
class Alerts {
 public:
  // The arguments must outlive it. `epoch` is the store's, and makes IDs unique.
  Alerts(const Route& route, const std::string& epoch, v1::RouteState& state)
      : route_(route), epoch_(epoch), state_(state) {}

  // Whether the route needs to know when this kind of condition begins and ends.
  bool Tracks(const std::string& event) const;

  // A condition holds, whether or not it did before. `alert` has its notification and, where they
  // apply, its cluster, level and machines.
  void Begin(v1::RouteState::Alert alert);
  // A condition does not hold, whether or not it did before.
  void End(const v1::ObjectRef& object, const std::string& event, v1::State state, absl::Time time);
  // Ends the conditions of the objects that no longer exist.
  void EndMissing(const std::function<bool(const v1::ObjectRef&)>& exists, absl::Time now);

  // Drops a condition that the route no longer selects. Only an Alertmanager is told.
  void Withdraw(const v1::Notification& began, absl::Time now);

  // Queues an event that has no end, unless `max_per_hour` have been queued under `key`.
  void Emit(const std::string& key, v1::Notification notification, int max_per_hour);

  // Queues what was held back until `now`. Call it only when no earlier event is left to read.
  void Advance(absl::Time now);

  // The conditions that have been announced and have not recovered.
  std::vector<v1::Notification> Firing() const;

  // Whether any call has changed the state.
  bool changed() const { return changed_; }

  // Identifies an object among all sources. One that is created again under its name is the same.
  static std::string KeyOf(const v1::ObjectRef& object);

 private:
  using Alert = v1::RouteState::Alert;

  void Announce(const std::string& key, Alert& alert, absl::Time time);
  void Recover(const std::string& key);
  void Update(const std::string& key, const Alert& latest, Alert& alert);
  void UpdateInhibitions(absl::Time now);
  void Queue(v1::Notification notification);
  int CountRecent(const std::string& key, absl::Time time) const;
  void AddRecent(const std::string& key, absl::Time time);

  const Route& route_;
  const std::string& epoch_;
  v1::RouteState& state_;
  bool changed_ = false;
};

}  // namespace rollcall
