#include "services/server/notify/route_reader.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/engine.h"
#include "services/engine/lists/cluster_list.h"
#include "services/engine/rollouts/tracking.h"
#include "services/server/notify/messages.h"

namespace rollcall {
namespace {

using Alert = v1::RouteState::Alert;

constexpr int kPageSize = 500;
constexpr int kMaxRolloutMessagesPerHour = 6;
constexpr int kMaxFailedWaitsPerHour = 3;

constexpr absl::Duration kDirectoryMaxAge = absl::Seconds(5);
constexpr absl::Duration kSourcesInterval = absl::Seconds(5);
constexpr absl::Duration kSupportInterval = absl::Minutes(1);
constexpr absl::Duration kSupportNotice = absl::Hours(30 * 24);
// After the service or its database has been down, collectors get this long to come back.
constexpr absl::Duration kReconnectTime = absl::Minutes(1);
// A wait's ID is assigned before it is committed, and is skipped if its commit fails.
constexpr absl::Duration kMaxWaitCommitTime = absl::Seconds(15);

int LevelOf(const v1::Record& record) {
  if (IsFleetCluster(record)) return 2;
  return record.category() == v1::Record::CATEGORY_CLUSTER ? 1 : 0;
}

Alert FailedMachinesOf(const v1::Verdict& verdict) {
  Alert alert;
  for (const v1::Reason& reason : verdict.reasons()) {
    if (reason.code() != codes::kMachineFailed.name) continue;
    for (const v1::ObjectRef& machine : reason.objects())
      alert.add_machines(StableHash(machine.uid()));
  }
  return alert;
}

bool Exists(const Fleet& fleet, const v1::ObjectRef& object) {
  const Source* source = fleet.FindSource(object.source());
  if (source == nullptr || object.kind().empty()) return source != nullptr;
  if (source->FindByUid(object.uid()) != nullptr) return true;
  return absl::c_any_of(
      source->Lookup(keys::Named({object.group(), object.kind()}, "", object.name())),
      [&](const Object* namesake) {
        return Alerts::KeyOf(RefTo(source->name(), namesake->record())) == Alerts::KeyOf(object);
      });
}

// A pipeline that retries asks the same thing under another label and with less time.
std::string KeyOfQuestion(v1::WaitForReadyRequest request) {
  request.clear_label();
  request.clear_timeout();
  request.clear_resume_token();
  return absl::StrCat("wait ", StableHash(request.ShortDebugString()));
}

}  // namespace

absl::Status RouteReader::SkipPast(v1::RouteState& state) const {
  const Store& store = sources_.history.store;
  RETURN_IF_ERROR(store.ReadWaits(INT64_MAX, absl::InfinitePast(), absl::InfiniteFuture(),
                                  [&state](const v1::FinishedWait& last) {
                                    state.set_wait_id(last.id());
                                    return false;
                                  }));
  ASSIGN_OR_RETURN(const Store::Page log, store.ReadVerdicts(INT64_MAX, 1));
  state.set_revision(log.read_to);
  return absl::OkStatus();
}

absl::StatusOr<bool> RouteReader::Read(v1::RouteState& state, Alerts& alerts) {
  if (state.queue_size() >= kMaxQueueLength) return false;
  if (!has_checked_selection_) RETURN_IF_ERROR(WithdrawUnselected(state, alerts));
  const absl::Time now = sources_.history.clock.Now();
  ASSIGN_OR_RETURN(const bool more_entries, ReadLog(state, alerts));
  if (more_entries) return true;
  ASSIGN_OR_RETURN(const bool more_waits, ReadWaits(state, alerts));
  if (IsDue(kSourcesInterval, sources_checked_)) CheckSources(state.revision(), alerts);
  if (route_.Wants(events::kSupportEnding) && IsDue(kSupportInterval, support_checked_))
    RETURN_IF_ERROR(CheckSupport(alerts));
  alerts.Advance(now);
  return more_waits;
}

absl::Status RouteReader::WithdrawUnselected(const v1::RouteState& state, Alerts& alerts) {
  std::vector<v1::Notification> open;
  for (const auto& [key, alert] : state.alerts()) open.push_back(alert.notification());
  for (const v1::Notification& began : open) {
    const v1::ObjectRef& object = began.object();
    ASSIGN_OR_RETURN(const bool selected, object.kind().empty()
                                              ? MatchesSource(route_.source, object.source())
                                              : Selects(object));
    if (!selected || !alerts.Tracks(began.event()))
      alerts.Withdraw(began, sources_.history.clock.Now());
  }
  has_checked_selection_ = true;
  return absl::OkStatus();
}

absl::StatusOr<bool> RouteReader::ReadLog(v1::RouteState& state, Alerts& alerts) {
  ASSIGN_OR_RETURN(const Store::Page page,
                   sources_.history.store.ReadEvents(state.revision(), kPageSize));
  if (state.revision() < page.pruned_to && !page.more)
    spdlog::warn("route {} was behind by more than --retention, and may have missed events",
                 route_.name);
  for (const LogEntry& entry : page.entries) {
    RETURN_IF_ERROR(entry.IsPoolEntry() ? ReadVerdict(entry, alerts)
                                        : ReadRollout(entry, state, alerts));
    state.set_revision(entry.revision);
  }
  state.set_revision(page.read_to);
  return page.more;
}

absl::Status RouteReader::ReadVerdict(const LogEntry& entry, Alerts& alerts) {
  const v1::Verdict& verdict = entry.pool_entry->verdict();
  const v1::ObjectRef& object = verdict.object();
  const v1::State state = verdict.state();
  if (state == v1::UNKNOWN) return absl::OkStatus();
  const bool is_stuck = state == v1::STALLED || state == v1::HELD;
  const bool has_failed = verdict.counts().failed() > 0 && LevelOf(*entry.record) == 0;
  if (state != v1::STALLED) alerts.End(object, events::kStalled, state, entry.observed);
  if (state != v1::HELD) alerts.End(object, events::kHeld, state, entry.observed);
  if (!has_failed) alerts.End(object, events::kMachineFailed, state, entry.observed);

  const bool begins_stuck =
      is_stuck && alerts.Tracks(state == v1::HELD ? events::kHeld : events::kStalled);
  const bool begins_failed = has_failed && alerts.Tracks(events::kMachineFailed);
  if ((!begins_stuck && !begins_failed) || verdict.listed_elsewhere()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool selected, Selects(object));
  if (!selected || directory_.IsListedAsCloudPool(object)) return absl::OkStatus();
  if (begins_failed) {
    Alert alert = FailedMachinesOf(verdict);
    *alert.mutable_notification() = Complete(MachineFailedMessage(verdict, entry.observed));
    alerts.Begin(std::move(alert));
  }
  if (begins_stuck) {
    const KnownObject* cluster = directory_.ClusterOf(object);
    Alert alert;
    *alert.mutable_notification() = Complete(StuckMessage(verdict, entry.observed));
    alert.set_level(LevelOf(*entry.record));
    alert.set_cluster_key(cluster != nullptr
                              ? Alerts::KeyOf(RefTo(cluster->source, cluster->record))
                              : absl::StrJoin(PlaceOf(object), " "));
    alerts.Begin(std::move(alert));
  }
  return absl::OkStatus();
}

absl::Status RouteReader::ReadRollout(const LogEntry& entry, v1::RouteState& state,
                                      Alerts& alerts) {
  const v1::Rollout& rollout = entry.pool_entry->rollout();
  const std::string key = Alerts::KeyOf(rollout.object());
  const char* event = rollout.has_end_time() ? events::kRolloutFinished : events::kRolloutStarted;
  if (rollout.has_end_time()) state.mutable_rollouts()->erase(key);
  // An autoscaler's work and repairs are routine.
  if (!route_.Wants(event) || rollout.kind() <= v1::Rollout::SCALE || LevelOf(*entry.record) > 0 ||
      rollout.listed_elsewhere())
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool selected, Selects(rollout.object()));
  if (!selected || directory_.IsListedAsCloudPool(rollout.object())) return absl::OkStatus();
  // A rollout is logged again when more is known of it.
  if (!rollout.has_end_time() &&
      std::exchange((*state.mutable_rollouts())[key], RolloutId(rollout)) == RolloutId(rollout))
    return absl::OkStatus();
  v1::Notification message = Complete(RolloutMessage(rollout));
  if (!message.url().empty())
    absl::StrAppend(message.mutable_url(), "&rollout=", RolloutId(rollout));
  alerts.Emit(absl::StrCat(key, " ", event), std::move(message), kMaxRolloutMessagesPerHour);
  return absl::OkStatus();
}

absl::StatusOr<bool> RouteReader::ReadWaits(v1::RouteState& state, Alerts& alerts) {
  ASSIGN_OR_RETURN(const std::vector<v1::FinishedWait> waits,
                   sources_.history.store.ReadWaitsAfter(state.wait_id(), kPageSize));
  const absl::Duration now = sources_.history.clock.Elapsed();
  for (const v1::FinishedWait& wait : waits) {
    if (wait.id() != state.wait_id() + 1) {
      wait_missing_since_ = wait_missing_since_.value_or(now);
      if (now < *wait_missing_since_ + kMaxWaitCommitTime) return false;
    }
    wait_missing_since_.reset();
    RETURN_IF_ERROR(ReadWait(wait, alerts));
    state.set_wait_id(wait.id());
  }
  return waits.size() == kPageSize;
}

absl::Status RouteReader::ReadWait(const v1::FinishedWait& wait, Alerts& alerts) {
  using Response = v1::WaitForReadyResponse;
  const Response& response = wait.response();
  const bool failed = response.outcome() == Response::OUTCOME_TIMED_OUT ||
                      response.outcome() == Response::OUTCOME_FAILED_FAST;
  if (!failed || !route_.Wants(events::kWaitFailed)) return absl::OkStatus();
  // The worst verdicts come first. If all are READY, the wait failed as a whole.
  const bool all_ready = response.verdicts().empty() || response.verdicts(0).state() == v1::READY;
  for (const v1::Verdict& verdict : response.verdicts()) {
    if (verdict.state() == v1::READY && !all_ready) break;
    ASSIGN_OR_RETURN(const bool selected, Selects(verdict.object()));
    if (!selected) continue;
    Emit(wait, verdict, alerts);
    return absl::OkStatus();
  }
  // The verdicts that were not stored may be those of this route's pools.
  const bool omits_unready = wait.verdict_count() > response.verdicts_size() &&
                             response.verdicts().rbegin()->state() != v1::READY;
  const auto may_overlap = [this](const v1::Target& target) {
    return (target.source().empty() || IsGlob(target.source()) ||
            MatchesSource(route_.source, target.source())) &&
           (target.namespace_().empty() || MatchesGlob(route_.ns, target.namespace_()));
  };
  if (omits_unready && absl::c_any_of(wait.request().targets(), may_overlap))
    Emit(wait, response.verdicts(0), alerts);
  return absl::OkStatus();
}

void RouteReader::Emit(const v1::FinishedWait& wait, const v1::Verdict& verdict,
                       Alerts& alerts) const {
  alerts.Emit(KeyOfQuestion(wait.request()), Complete(WaitFailedMessage(wait, verdict)),
              kMaxFailedWaitsPerHour);
}

void RouteReader::CheckSources(Revision read_to, Alerts& alerts) {
  const Clock& clock = sources_.history.clock;
  sources_.with_engine([&](const Engine& engine) {
    if (!engine.health().ok()) return healthy_since_.reset();
    healthy_since_ = healthy_since_.value_or(clock.Elapsed());
    const absl::Time now = clock.Now();
    if (engine.revision() >= read_to)
      alerts.EndMissing(std::bind_front(&Exists, std::cref(engine.fleet())), now);
    if (!route_.Wants(events::kSourceSilent)) return;
    for (const auto& [name, source] : engine.fleet().sources()) {
      v1::ObjectRef object;
      object.set_source(name);
      if (!source.IsSilent(now))
        alerts.End(object, events::kSourceSilent, v1::STATE_UNSPECIFIED, now);
      // A cluster that it manages may have the labels that the source itself lacks.
      if (!source.IsSilent(now) || clock.Elapsed() < *healthy_since_ + kReconnectTime ||
          !MatchesSource(route_.source, name) ||
          route_.selector.IsContradictedBy(std::bind_front(&Source::FindLabel, &source)))
        continue;
      Alert alert;
      v1::Notification& message = *alert.mutable_notification() =
          Complete(SourceSilentMessage(name, source.LastHeard(), now));
      message.set_cluster(name);
      *message.mutable_labels() = source.state().labels();
      alerts.Begin(std::move(alert));
    }
  });
}

absl::Status RouteReader::CheckSupport(Alerts& alerts) {
  std::vector<LogEntry> clusters;
  sources_.with_engine([&clusters](const Engine& engine) {
    for (const auto& [name, source] : engine.fleet().sources()) {
      for (const Object* cluster : source.Lookup(keys::OfKind(kFleetCluster))) {
        if (cluster->pool_entry() == nullptr) continue;
        clusters.push_back({.source = name,
                            .record = cluster->shared_record(),
                            .pool_entry = cluster->pool_entry()});
      }
    }
  });
  const absl::Time now = sources_.history.clock.Now();
  for (const LogEntry& each : clusters) {
    const v1::FleetCluster cluster = DescribeFleetCluster(
        each.source, *each.record, *each.pool_entry, "", *sources_.history.support_dates, {});
    const v1::ObjectRef& object = cluster.verdict().object();
    if (cluster.verdict().state() == v1::UNKNOWN) continue;
    if (!cluster.support().has_end_time() ||
        FromProto(cluster.support().end_time()) - now > kSupportNotice) {
      alerts.End(object, events::kSupportEnding, v1::STATE_UNSPECIFIED, now);
      continue;
    }
    ASSIGN_OR_RETURN(const bool selected, Selects(object));
    if (!selected) continue;
    Alert alert;
    *alert.mutable_notification() = Complete(SupportEndingMessage(cluster, now));
    alerts.Begin(std::move(alert));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> RouteReader::Selects(const v1::ObjectRef& object) {
  const bool is_cluster_scoped = object.namespace_().empty() && !object.uid().empty();
  if (!MatchesSource(route_.source, object.source()) ||
      (!is_cluster_scoped && !MatchesGlob(route_.ns, object.namespace_())))
    return false;
  const HistoryReader& history = sources_.history;
  // A cluster that is not in the directory may be new.
  const absl::Duration max_age =
      directory_.ClusterOf(object) == nullptr ? absl::Milliseconds(200) : kDirectoryMaxAge;
  if (history.clock.Elapsed() >= directory_loaded_ + max_age) {
    ASSIGN_OR_RETURN(directory_, ClusterDirectory::Load(history));
    directory_loaded_ = history.clock.Elapsed();
  }
  if (route_.selector_text.empty()) return true;

  v1::Record latest;
  sources_.with_engine([&](const Engine& engine) {
    const Source* source = engine.fleet().FindSource(object.source());
    if (const Object* found = source != nullptr ? source->FindByUid(object.uid()) : nullptr)
      latest = found->record();
  });
  // Only the store has a pool that has been deleted.
  if (latest.uid().empty() && !object.uid().empty()) {
    ASSIGN_OR_RETURN(const std::vector<KnownObject> namesakes,
                     history.store.FindObjects(object.kind(), object.name()));
    for (const auto& [source, record] : namesakes) {
      if (source == object.source() && record.uid() == object.uid()) latest = record;
    }
  }
  return directory_.LabelsMatch(route_.selector, object, latest);
}

v1::Notification RouteReader::Complete(v1::Notification message) const {
  const v1::ObjectRef& object = message.object();
  message.set_cluster(object.cluster().empty() ? object.source() : object.cluster());
  if (const KnownObject* cluster = directory_.ClusterOf(object)) {
    message.set_cluster(cluster->record.name());
    for (const v1::Record::Pair& label : cluster->record.labels())
      (*message.mutable_labels())[label.key()] = label.value();
  }
  if (!sources_.external_url.empty()) message.set_url(sources_.external_url + PagePath(object));
  return message;
}

bool RouteReader::IsDue(absl::Duration interval, absl::Duration& last) const {
  const absl::Duration now = sources_.history.clock.Elapsed();
  if (now < last + interval) return false;
  last = now;
  return true;
}

}  // namespace rollcall
