#pragma once

#include <functional>
#include <optional>

#include "services/server/history/cluster_directory.h"
#include "services/server/notify/alerts.h"

namespace rollcall {

class Engine;

// Where every route's events come from.
struct EventSources {
  HistoryReader history;
  // Runs its argument on the engine's thread, and returns when that has finished.
  std::function<void(const std::function<void(const Engine&)>&)> with_engine;
  std::string external_url;
};

// Turns the log, the finished waits and the present state of the sources into one route's queue.
class RouteReader {
 public:
  // Reading pauses while the queue is this long. The log keeps the rest.
  static constexpr int kMaxQueueLength = 1000;

  // The arguments must outlive the reader.
  RouteReader(const Route& route, const EventSources& sources) : route_(route), sources_(sources) {}

  // Sets the cursors of a new route to the present.
  absl::Status SkipPast(v1::RouteState& state) const;

  // Reads a bounded amount, and returns whether there is more. After an error, `state` is still
  // consistent.
  absl::StatusOr<bool> Read(v1::RouteState& state, Alerts& alerts);

 private:
  // The route may have been edited since its alerts began.
  absl::Status WithdrawUnselected(const v1::RouteState& state, Alerts& alerts);
  absl::StatusOr<bool> ReadLog(v1::RouteState& state, Alerts& alerts);
  absl::Status ReadVerdict(const LogEntry& entry, Alerts& alerts);
  absl::Status ReadRollout(const LogEntry& entry, v1::RouteState& state, Alerts& alerts);
  absl::StatusOr<bool> ReadWaits(v1::RouteState& state, Alerts& alerts);
  absl::Status ReadWait(const v1::FinishedWait& wait, Alerts& alerts);
  void Emit(const v1::FinishedWait& wait, const v1::Verdict& verdict, Alerts& alerts) const;
  void CheckSources(Revision read_to, Alerts& alerts);
  absl::Status CheckSupport(Alerts& alerts);

  // Whether the route's source, namespace and selector match. Call it before Complete().
  absl::StatusOr<bool> Selects(const v1::ObjectRef& object);
  // Adds the cluster and the link.
  v1::Notification Complete(v1::Notification message) const;
  // Whether `interval` has passed since `last`, which is then set to the present.
  bool IsDue(absl::Duration interval, absl::Duration& last) const;

  const Route& route_;
  const EventSources& sources_;
  ClusterDirectory directory_;
  bool has_checked_selection_ = false;
  // These are readings of Clock::Elapsed().
  absl::Duration directory_loaded_ = -absl::InfiniteDuration();
  absl::Duration sources_checked_ = -absl::InfiniteDuration();
  absl::Duration support_checked_ = -absl::InfiniteDuration();
  std::optional<absl::Duration> healthy_since_;
  std::optional<absl::Duration> wait_missing_since_;
};

}  // namespace rollcall
