#include "services/server/notify/alerts.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/notify/messages.h"

namespace rollcall {
namespace {

// A condition that has begun this often within an hour is flapping. It recovers only once it has
// stayed away for kFlapDelay.
constexpr int kFlapsPerHour = 3;
constexpr absl::Duration kFlapDelay = absl::Minutes(15);

// A cluster's condition waits this long for a pool's that explains it.
constexpr absl::Duration kClusterDelay = absl::Seconds(10);

// Further machines that fail in one pool are announced up to this rate.
constexpr int kMaxFailuresPerHour = 6;

std::string AlertKey(const v1::ObjectRef& object, const std::string& event) {
  return absl::StrCat(Alerts::KeyOf(object), " ", event);
}

bool IsRecent(int64_t time, absl::Time now) {
  return absl::FromUnixMillis(time) > now - absl::Hours(1);
}

}  // namespace

std::string Alerts::KeyOf(const v1::ObjectRef& object) {
  return absl::StrJoin({object.source(), object.group(), object.kind(), object.location(),
                        object.namespace_(), object.cluster(), object.name()},
                       " ");
}

bool Alerts::Tracks(const std::string& event) const {
  // A route that wants only good news hears of the stalls that end.
  const auto wants = [this](const char* condition) { return route_.Wants(condition); };
  return route_.Wants(event) || (event == events::kStalled && route_.Wants(events::kRecovered) &&
                                 absl::c_none_of(events::kConditions, wants));
}

void Alerts::Begin(Alert alert) {
  const std::string key = AlertKey(alert.notification().object(), alert.notification().event());
  const absl::Time time = FromProto(alert.notification().time());
  auto& alerts = *state_.mutable_alerts();
  if (const auto open = alerts.find(key); open != alerts.end()) {
    const bool has_recovered =
        open->second.has_recovery() && absl::FromUnixMillis(open->second.recover_at()) <= time;
    if (!has_recovered) return Update(key, alert, open->second);
    Recover(key);
  }
  changed_ = true;
  Alert& added = alerts[key] = std::move(alert);
  if (added.level() == 0) return Announce(key, added, time);
  added.set_announce_at(absl::ToUnixMillis(time + kClusterDelay));
}

void Alerts::Update(const std::string& key, const Alert& latest, Alert& alert) {
  const v1::Notification& news = latest.notification();
  v1::Notification& known = *alert.mutable_notification();
  const absl::Time time = FromProto(news.time());
  const bool has_new_machine = absl::c_any_of(latest.machines(), [&alert](uint64_t machine) {
    return !absl::c_linear_search(alert.machines(), machine);
  });
  if (!alert.has_recovery() && !has_new_machine && known.cause() == news.cause()) return;
  changed_ = true;
  alert.clear_recovery();
  alert.clear_recover_at();
  // What an Alertmanager identifies it by stays as it was first sent.
  known.set_summary(news.summary());
  known.set_code(news.code());
  known.set_cause(news.cause());
  known.set_hint(news.hint());
  *alert.mutable_machines() = latest.machines();
  if (has_new_machine && CountRecent(key, time) < kMaxFailuresPerHour) Announce(key, alert, time);
}

void Alerts::End(const v1::ObjectRef& object, const std::string& event, v1::State state,
                 absl::Time time) {
  const std::string key = AlertKey(object, event);
  const auto open = state_.mutable_alerts()->find(key);
  if (open == state_.mutable_alerts()->end() || open->second.has_recovery()) return;
  changed_ = true;
  Alert& alert = open->second;
  *alert.mutable_recovery() = RecoveredMessage(alert.notification(), state, time);
  if (alert.announce_at() != 0 || CountRecent(key, time) < kFlapsPerHour) return Recover(key);
  alert.set_recover_at(absl::ToUnixMillis(time + kFlapDelay));
}

void Alerts::EndMissing(const std::function<bool(const v1::ObjectRef&)>& exists, absl::Time now) {
  std::set<std::string> missing;
  for (auto& [key, alert] : *state_.mutable_alerts()) {
    if (exists(alert.notification().object())) continue;
    *alert.mutable_recovery() = GoneMessage(alert.notification(), now);
    missing.insert(key);
  }
  for (const std::string& key : missing) Recover(key);
}

void Alerts::Withdraw(const v1::Notification& began, absl::Time now) {
  const std::string key = AlertKey(began.object(), began.event());
  if (route_.type == Route::Type::kAlertmanager && state_.alerts().at(key).announce_at() == 0)
    Queue(GoneMessage(began, now));
  state_.mutable_alerts()->erase(key);
  changed_ = true;
}

void Alerts::Emit(const std::string& key, v1::Notification notification, int max_per_hour) {
  const absl::Time time = FromProto(notification.time());
  if (CountRecent(key, time) >= max_per_hour) return;
  AddRecent(key, time);
  Queue(std::move(notification));
}

void Alerts::Advance(absl::Time now) {
  UpdateInhibitions(now);
  const int64_t now_ms = absl::ToUnixMillis(now);
  // By level, so that a cluster is announced before its fleet cluster could be.
  std::set<std::tuple<int, int64_t, std::string>> due;
  for (const auto& [key, alert] : state_.alerts()) {
    const int64_t time = alert.has_recovery() ? alert.recover_at() : alert.announce_at();
    if (time != 0 && time <= now_ms && (alert.has_recovery() || !alert.inhibited()))
      due.emplace(alert.level(), time, key);
  }
  for (const auto& [level, time, key] : due) {
    Alert& alert = state_.mutable_alerts()->at(key);
    if (alert.has_recovery()) {
      Recover(key);
    } else {
      Announce(key, alert, FromProto(alert.notification().time()));
    }
  }
  auto& recent = *state_.mutable_recent();
  for (auto next = recent.begin(); next != recent.end();)
    next = IsRecent(*next->second.times().rbegin(), now) ? std::next(next) : recent.erase(next);
}

void Alerts::UpdateInhibitions(absl::Time now) {
  std::map<std::pair<std::string, std::string>, int> lowest_levels;
  for (const auto& [key, alert] : state_.alerts()) {
    int& lowest =
        lowest_levels
            .try_emplace({alert.cluster_key(), alert.notification().event()}, alert.level())
            .first->second;
    lowest = std::min(lowest, alert.level());
  }
  for (auto& [key, alert] : *state_.mutable_alerts()) {
    const bool inhibited =
        lowest_levels[{alert.cluster_key(), alert.notification().event()}] < alert.level();
    if (alert.announce_at() == 0 || inhibited == alert.inhibited()) continue;
    changed_ = true;
    alert.set_inhibited(inhibited);
    alert.set_announce_at(absl::ToUnixMillis(now + kClusterDelay));
  }
}

std::vector<v1::Notification> Alerts::Firing() const {
  std::vector<v1::Notification> firing;
  for (const auto& [key, alert] : state_.alerts()) {
    if (alert.announce_at() == 0 && route_.Wants(alert.notification().event()))
      firing.push_back(alert.notification());
  }
  return firing;
}

void Alerts::Announce(const std::string& key, Alert& alert, absl::Time time) {
  alert.clear_announce_at();
  *alert.mutable_notification()->mutable_time() = ToProto(time);
  AddRecent(key, time);
  if (route_.Wants(alert.notification().event())) Queue(alert.notification());
}

void Alerts::Recover(const std::string& key) {
  const Alert alert = state_.alerts().at(key);
  state_.mutable_alerts()->erase(key);
  changed_ = true;
  if (alert.announce_at() != 0) return;
  const v1::Notification& recovery = alert.recovery();
  if (route_.type == Route::Type::kAlertmanager) return Queue(recovery);
  // The message that it is stuck in the other way says enough.
  if (recovery.resolves() != events::kMachineFailed && recovery.state() > v1::PROGRESSING &&
      route_.Wants(recovery.state() == v1::HELD ? events::kHeld : events::kStalled))
    return;
  // A chat hears once of a pool whose stall ends together with its failed machine.
  const v1::Notification& last =
      state_.queue().empty() ? v1::Notification::default_instance() : *state_.queue().rbegin();
  const bool repeats = route_.type == Route::Type::kSlack && last.event() == events::kRecovered &&
                       KeyOf(last.object()) == KeyOf(recovery.object()) &&
                       FromProto(last.time()) == FromProto(recovery.time());
  if (route_.Wants(events::kRecovered) && !repeats) Queue(recovery);
}

void Alerts::Queue(v1::Notification notification) {
  // A replica that takes over derives the same ID from the same log.
  notification.set_id(absl::StrFormat(
      "%s-%016x", epoch_,
      StableHash(absl::StrCat(KeyOf(notification.object()), " ", notification.event(), " ",
                              notification.resolves(), " ", notification.summary(), " ",
                              notification.cause(), " ",
                              absl::ToUnixMillis(FromProto(notification.time()))))));
  *state_.add_queue() = std::move(notification);
  changed_ = true;
}

int Alerts::CountRecent(const std::string& key, absl::Time time) const {
  const auto recent = state_.recent().find(key);
  if (recent == state_.recent().end()) return 0;
  return static_cast<int>(absl::c_count_if(recent->second.times(),
                                           [time](int64_t each) { return IsRecent(each, time); }));
}

void Alerts::AddRecent(const std::string& key, absl::Time time) {
  auto& times = *(*state_.mutable_recent())[key].mutable_times();
  times.erase(times.begin(),
              absl::c_find_if(times, [time](int64_t each) { return IsRecent(each, time); }));
  times.Add(absl::ToUnixMillis(time));
  changed_ = true;
}

}  // namespace rollcall
