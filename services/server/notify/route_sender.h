#pragma once

#include <optional>

#include "rollcall/routes.h"
#include "services/common/backoff.h"
#include "services/server/notify/receiver.h"
#include "services/server/notify/route_reader.h"
#include "services/server/notify/statistics.h"

namespace rollcall {

// Delivers one route's notifications, at least once and in order, while this replica holds the
// route's lease. The queue is stored before anything in it is sent. It has no thread of its own.
class RouteSender {
 public:
  static constexpr absl::Duration kLeaseDuration = absl::Seconds(20);

  // `holder` identifies this replica. The references must outlive the sender.
  RouteSender(Route route, const EventSources& sources, RouteStore& store, std::string holder,
              RouteStatistics statistics = {});

  // Takes the lease if it is free. That fixes where a new route begins.
  absl::Status Acquire();

  // Reads new events, and sends what is due. Returns the delay before the next call.
  absl::Duration Step();

  // Stores the state, and lets another replica take over at once.
  void Release();

  // Its Sleep() can wait between steps, and its Close() ends a step early.
  HttpClient& http() { return http_; }
  const Route& route() const { return route_; }
  RouteStatistics statistics() const;

 private:
  // Returns whether there is more to do at once.
  absl::StatusOr<bool> ReadAndSend();
  absl::Status SaveIfDue();
  absl::Status Save(absl::Duration lease);
  // How many notifications the next request should take from the queue. 0 if none is due.
  int NextBatchSize();
  void SendQueued(int count);
  void RefreshAlerts();
  // Returns the outcome, and schedules the next attempt after a failure.
  absl::Status Send(absl::Span<const v1::Notification> notifications);
  void WarnIfNew(const absl::Status& status, absl::Status& last) const;

  const Route route_;
  const EventSources& sources_;
  const Clock& clock_;
  RouteStore& store_;
  const std::string holder_;
  RouteReader reader_;
  HttpClient http_;
  RouteStatistics statistics_;

  std::optional<v1::RouteState> state_;  // Set while the lease is held.
  bool is_dirty_ = false;
  Backoff backoff_{absl::Seconds(1), absl::Minutes(1)};
  int refusals_ = 0;  // Of the notifications at the front of the queue.
  absl::Status last_store_error_;
  absl::Status last_delivery_error_;

  // These are readings of Clock::Elapsed().
  absl::Duration saved_at_ = -absl::InfiniteDuration();
  absl::Duration retry_at_ = -absl::InfiniteDuration();
  absl::Duration refreshed_at_ = -absl::InfiniteDuration();
  absl::Duration chat_budget_full_at_ = -absl::InfiniteDuration();
  std::optional<absl::Duration> queued_since_;
};

}  // namespace rollcall
