#include "services/server/notify/route_sender.h"

#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(500);
constexpr absl::Duration kAcquireInterval = absl::Seconds(2);
constexpr absl::Duration kRenewInterval = absl::Seconds(5);
// How long to go on sending before the shorter queue is stored. With kRenewInterval and
// kDeliveryTimeout, it must stay within the lease.
constexpr absl::Duration kMaxSendTime = absl::Seconds(2);

// A message that is refused this often would otherwise block its route for good.
constexpr int kMaxRefusals = 10;

// A chat gets up to kChatBurst messages at once, and then one for each kChatInterval. Whatever is
// more than that allows becomes one summary. Events are collected for kChatDelay first.
constexpr int kChatBurst = 5;
constexpr absl::Duration kChatInterval = absl::Seconds(30);
constexpr absl::Duration kChatDelay = absl::Seconds(2);

// Alertmanager forgets its alerts when it restarts.
constexpr absl::Duration kRefreshInterval = absl::Minutes(1);

}  // namespace

RouteSender::RouteSender(Route route, const EventSources& sources, RouteStore& store,
                         std::string holder, RouteStatistics statistics)
    : route_(std::move(route)),
      sources_(sources),
      clock_(sources.history.clock),
      store_(store),
      holder_(std::move(holder)),
      reader_(route_, sources),
      statistics_(statistics) {}

absl::Status RouteSender::Acquire() {
  const absl::Time now = clock_.Now();
  ASSIGN_OR_RETURN(const std::optional<std::string> stored,
                   store_.Acquire(route_.name, holder_, now, now + kLeaseDuration));
  if (!stored) return absl::OkStatus();
  v1::RouteState state;
  if (!state.ParseFromString(*stored))
    return absl::DataLossError("its stored state is damaged; give it another name");
  if (!state.has_revision()) RETURN_IF_ERROR(reader_.SkipPast(state));
  state_ = std::move(state);
  return Save(kLeaseDuration);
}

absl::Duration RouteSender::Step() {
  const absl::StatusOr<bool> more = ReadAndSend();
  WarnIfNew(more.status(), last_store_error_);
  if (!more.ok() || !state_) return kAcquireInterval;
  return *more ? absl::ZeroDuration() : kPollInterval;
}

void RouteSender::Release() {
  if (state_) WarnIfNew(Save(absl::ZeroDuration()), last_store_error_);
  state_.reset();
}

RouteStatistics RouteSender::statistics() const {
  RouteStatistics statistics = statistics_;
  statistics.is_sender = state_.has_value();
  statistics.pending = state_ ? state_->queue_size() : 0;
  return statistics;
}

absl::StatusOr<bool> RouteSender::ReadAndSend() {
  if (!state_) RETURN_IF_ERROR(Acquire());
  if (!state_) return false;
  Alerts alerts(route_, sources_.history.store.epoch(), *state_);
  const absl::StatusOr<bool> more = reader_.Read(*state_, alerts);
  is_dirty_ |= alerts.changed();
  // Saving also proves that this replica still has the lease.
  RETURN_IF_ERROR(SaveIfDue());
  RETURN_IF_ERROR(more.status());
  // A chat is better off with one summary of a backlog.
  if (*more && route_.type == Route::Type::kSlack) return true;

  const absl::Duration stop_at = clock_.Elapsed() + kMaxSendTime;
  int count = NextBatchSize();
  if (count == 0) RefreshAlerts();
  for (; count > 0 && clock_.Elapsed() < stop_at; count = NextBatchSize()) SendQueued(count);
  RETURN_IF_ERROR(SaveIfDue());
  return *more || count > 0;
}

absl::Status RouteSender::SaveIfDue() {
  return is_dirty_ || clock_.Elapsed() >= saved_at_ + kRenewInterval ? Save(kLeaseDuration)
                                                                     : absl::OkStatus();
}

absl::Status RouteSender::Save(absl::Duration lease) {
  if (!state_) return absl::OkStatus();
  const absl::Duration began = clock_.Elapsed();
  absl::Status status =
      store_.Save(route_.name, holder_, state_->SerializeAsString(), clock_.Now() + lease);
  is_dirty_ = !status.ok();
  if (status.ok()) saved_at_ = began;
  if (absl::IsAborted(status)) state_.reset();
  return status;
}

int RouteSender::NextBatchSize() {
  const int queued = state_ ? state_->queue_size() : 0;
  const absl::Duration now = clock_.Elapsed();
  queued_since_ = queued == 0 ? std::nullopt : std::optional(queued_since_.value_or(now));
  if (queued == 0 || now < retry_at_) return 0;
  // Alertmanager is sent one at a time too, since it may merge the alerts of one request in any
  // order.
  if (route_.type != Route::Type::kSlack) return 1;
  const absl::Duration owed = std::max(chat_budget_full_at_ - now, absl::ZeroDuration());
  const int64_t budget = kChatBurst - absl::Ceil(owed, kChatInterval) / kChatInterval;
  if (budget <= 0 || now < queued_since_.value_or(now) + kChatDelay) return 0;
  return queued <= budget ? 1 : queued;
}

void RouteSender::SendQueued(int count) {
  if (!state_) return;
  auto& queue = *state_->mutable_queue();
  const absl::Status status =
      Send(std::vector<v1::Notification>(queue.begin(), queue.begin() + count));
  refusals_ = absl::IsInvalidArgument(status) ? refusals_ + 1 : 0;
  if (!status.ok() && refusals_ < kMaxRefusals) return;
  if (!status.ok()) {
    spdlog::error("route {}: dropped {} that the receiver refused {} times", route_.name,
                  Pluralize(count, "notification"), std::exchange(refusals_, 0));
  }
  (status.ok() ? statistics_.delivered : statistics_.dropped) += count;
  queue.DeleteSubrange(0, count);
  is_dirty_ = true;
  chat_budget_full_at_ = std::max(chat_budget_full_at_, clock_.Elapsed()) + kChatInterval;
}

void RouteSender::RefreshAlerts() {
  const absl::Duration now = clock_.Elapsed();
  if (route_.type != Route::Type::kAlertmanager || !state_ || !state_->queue().empty() ||
      now < std::max(retry_at_, refreshed_at_ + kRefreshInterval))
    return;
  const std::vector<v1::Notification> firing =
      Alerts(route_, sources_.history.store.epoch(), *state_).Firing();
  if (firing.empty() || Send(firing).ok()) refreshed_at_ = now;
}

absl::Status RouteSender::Send(absl::Span<const v1::Notification> notifications) {
  const auto [status, retry_after] = Deliver(route_, notifications, clock_.Now(), http_);
  if (status.ok()) {
    backoff_.Reset();
  } else {
    retry_at_ = clock_.Elapsed() + std::max(retry_after, backoff_.Next());
  }
  if (absl::IsCancelled(status)) return status;
  statistics_.failures += status.ok() ? 0 : 1;
  WarnIfNew(status, last_delivery_error_);
  return status;
}

void RouteSender::WarnIfNew(const absl::Status& status, absl::Status& last) const {
  if (std::exchange(last, status) == status) return;
  if (status.ok()) return spdlog::info("route {} works again", route_.name);
  spdlog::warn("route {}: {}", route_.name, Printable(status.message()));
}

}  // namespace rollcall
