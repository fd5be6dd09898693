#include "services/engine/waits/waits.h"

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/verdicts/evidence.h"
#include "services/engine/waits/change_deadline.h"
#include "services/engine/waits/query_throttle.h"
#include "services/engine/waits/requests.h"

namespace rollcall {
namespace {

using Response = v1::WaitForReadyResponse;

// How long to delay a "confirming" update. Most rounds take far less, so the stream goes straight
// from PROGRESSING to READY.
constexpr absl::Duration kConfirmationGrace = absl::Seconds(1);
// Bounds a zero-timeout wait whose targets keep changing during confirmation.
constexpr absl::Duration kSingleCheckTimeout = absl::Minutes(5);
constexpr size_t kMaxLabelLength = 1000;
// Proxies close a stream that is idle for as little as 20 seconds.
constexpr absl::Duration kRepeatInterval = absl::Seconds(10);
// A wait is confirmed at its deadline, which may take this much longer. Clients allow 3 seconds.
constexpr absl::Duration kTimeoutGrace = absl::Seconds(2);
// A large source needs longer, so a wait is also confirmed this long before its deadline.
constexpr absl::Duration kEarlyConfirmation = absl::Seconds(10);

// A watch can miss changes without any error, as after a restore of etcd. Waits that are not READY
// ask for a round this often, so that finished work is noticed.
constexpr absl::Duration kRefreshInterval = absl::Minutes(2);

// How long a large query may take to notice that a wait should fail fast.
constexpr absl::Duration kMaxFailFastDelay = absl::Seconds(1);

// The values of Wait::candidate that are not a SharedQuery::candidate.
constexpr int64_t kAnyResult = 0;
constexpr int64_t kBeforeDeadline = -1;
constexpr int64_t kAtDeadline = -2;

// How many waits a request counts as, towards the limits. Each target keeps a parsed copy of the
// requirements.
size_t WeightOf(const v1::WaitForReadyRequest& request) {
  constexpr size_t kBytesPerWait = 16 << 10;
  return 1 + (request.SpaceUsedLong() +
              request.targets().size() *
                  (request.requirements().SpaceUsedLong() + request.resume_token().size())) /
                 kBytesPerWait;
}

// The same for all queries, so that they share one round.
absl::Duration NextRefresh(absl::Duration now) {
  return absl::Floor(now, kRefreshInterval) + kRefreshInterval;
}

std::string QueryKey(v1::WaitForReadyRequest request, Detail detail, const AccessScope& access) {
  request.clear_timeout();
  request.clear_stable_for();
  request.clear_fail_fast();
  request.clear_label();
  return absl::StrCat(static_cast<int>(detail), access.text(), "\n", request.SerializeAsString());
}

v1::FinishedWait ParseFinishedWait(const std::string& bytes) {
  v1::FinishedWait record;
  record.ParseFromString(bytes);
  return record;
}

// Prepends a blocker to the verdicts from `source`, or to all verdicts if `source` is empty.
void AddBlocker(const Finding& finding, const std::string& source, Response& response) {
  const v1::Reason reason = finding.ToReason(source);
  response.set_state(std::max(response.state(), reason.state()));
  bool placed = false;
  for (v1::Verdict& verdict : *response.mutable_verdicts()) {
    if (!source.empty() && verdict.object().source() != source) continue;
    placed = true;
    verdict.set_state(std::max(verdict.state(), reason.state()));
    auto& reasons = *verdict.mutable_reasons();
    *reasons.Add() = reason;
    std::rotate(reasons.pointer_begin(), reasons.pointer_end() - 1, reasons.pointer_end());
  }
  if (!placed) *response.add_reasons() = reason;
}

}  // namespace

// Points in time are readings of Clock::Elapsed().
struct Waits::Wait {
  std::shared_ptr<Waiter> waiter;
  // A FinishedWait, serialized because that is several times smaller. Empty if the wait is not
  // logged.
  std::string record;
  std::string caller;
  size_t weight = 0;
  bool single_check = false;
  bool fail_fast = false;
  absl::Duration started;
  absl::Duration deadline;
  absl::Duration stable_for;
  ChangeDeadline change_deadline;

  // The SharedQuery::candidate that is being confirmed.
  std::optional<int64_t> candidate;
  absl::Duration candidate_since;
  Rounds::Number after_round = 0;
  std::map<std::string, std::set<Scope>> confirmed;

  bool confirmed_before_deadline = false;

  std::optional<size_t> last_sent;  // Fingerprint of the last update.
};

struct Waits::SharedQuery {
  Query query;
  Detail detail = Detail::kSummary;
  absl::flat_hash_map<const Waiter*, Wait> waits;

  bool changed = true;   // An input has changed since the last evaluation.
  bool sampled = false;  // SampleStability() has seen every such change.
  QueryResult result;
  QueryThrottle throttle;
  bool any_fails_fast = false;

  // Incremented whenever the result changes in a way that invalidates earlier confirmations.
  int64_t candidate = 0;
  size_t candidate_hash = 0;
  // When the state last changed, or the last gap occurred.
  absl::Duration stable_since;
  size_t last_state_hash = 0;

  absl::Duration wake_at;
  absl::Duration repeat_at;
  absl::Duration refresh_at;
  bool awaits_round = false;
  std::string resume_token;
  // The last round that began before `result.unrequested` was first seen.
  std::optional<Rounds::Number> requested_after;
};

Waits::Waits(const Providers& providers, const Fleet& fleet, Rounds& rounds, WaitLog& wait_log,
             const Clock& clock, WaitLimits limits)
    : providers_(providers),
      fleet_(fleet),
      rounds_(rounds),
      wait_log_(wait_log),
      clock_(clock),
      limits_(limits) {}

Waits::~Waits() = default;

void Waits::Start(const v1::WaitForReadyRequest& request, std::shared_ptr<Waiter> waiter,
                  const AccessScope& access, const std::optional<CallerInfo>& caller) {
  const bool single_check =
      request.has_timeout() && FromProto(request.timeout()) == absl::ZeroDuration();
  Open(request, single_check ? Detail::kWithMachines : Detail::kSummary, std::move(waiter), access,
       caller);
}

void Waits::StartPreflight(const v1::PreflightRequest& request, std::shared_ptr<Waiter> waiter,
                           const AccessScope& access, const std::optional<CallerInfo>& caller) {
  const absl::StatusOr<v1::WaitForReadyRequest> wait = AsZeroTimeoutWait(request, providers_);
  if (!wait.ok()) return waiter->End(wait.status());
  Open(*wait, Detail::kPreflight, std::move(waiter), access, caller);
}

bool Waits::IsDeclared(const Matcher& matcher, const AccessScope& access) const {
  // A whole name, unlike a typing mistake, may belong to a collector that is still to connect.
  const KindInfo& typed = matcher.kinds[0];
  if (fleet_.IsLoading()) return true;
  if (!typed.group.empty() && !providers_.ResolveKind(typed.name, "").ok()) return true;
  const auto matches = [&](const v1::Scope& scope) {
    const Kind kind{scope.group(), scope.kind()};
    return matcher.MatchesKind(kind) && providers_.ProviderOf(kind) == nullptr;
  };
  return absl::c_any_of(fleet_.sources(), [&](const auto& entry) {
    const v1::SourceState& state = entry.second.state();
    return access.AllowsSource(entry.first) &&
           (absl::c_any_of(state.listed(), matches) ||
            absl::c_any_of(state.coverage().scopes(),
                           [&](const auto& each) { return matches(each.scope()); }));
  });
}

absl::StatusOr<Query> Waits::ParseQuery(const v1::WaitForReadyRequest& request,
                                        const AccessScope& access) const {
  if (request.label().size() > kMaxLabelLength)
    return InvalidArgument("the label is over ", kMaxLabelLength, " bytes; shorten it");
  if (std::min(FromProto(request.timeout()), FromProto(request.stable_for())) <
      absl::ZeroDuration())
    return InvalidArgument("timeout and stable_for cannot be negative");
  ASSIGN_OR_RETURN(Query query,
                   Query::Parse(request.targets(), request.requirements(), providers_, access));
  RETURN_IF_ERROR(query.CheckKinds([&](const Matcher& m) { return IsDeclared(m, access); }));
  RETURN_IF_ERROR(query.Resume(request.resume_token()));
  return query;
}

absl::Status Waits::CheckLimits(const std::string& caller, size_t weight) const {
  size_t total_weight = weight;
  size_t caller_weight = weight;
  for (const auto& [name, open] : open_by_caller_) {
    total_weight += open;
    if (name == caller) caller_weight += open;
  }
  if (total_weight > limits_.max_waits) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the service has reached its limit of ", limits_.max_waits,
                     " open waits; try again later, or raise its --max-waits"));
  }
  if (caller.empty() || caller_weight <= limits_.max_waits_per_token) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(caller, " has reached its limit of ", limits_.max_waits_per_token,
                   " open waits; try again later, or raise the service's --max-waits-per-token"));
}

void Waits::Open(const v1::WaitForReadyRequest& request, Detail detail,
                 std::shared_ptr<Waiter> waiter, const AccessScope& access,
                 const std::optional<CallerInfo>& caller) {
  absl::StatusOr<Query> query = ParseQuery(request, access);
  if (!query.ok()) return waiter->End(query.status());
  const size_t weight = WeightOf(request);
  const std::string name = caller ? caller->name : "";
  if (const absl::Status status = CheckLimits(name, weight); !status.ok())
    return waiter->End(status);
  open_by_caller_[name] += weight;

  const absl::Duration timeout =
      request.has_timeout() ? FromProto(request.timeout()) : kDefaultTimeout;

  const bool single_check = timeout == absl::ZeroDuration();
  std::string key = QueryKey(request, detail, access);
  // Such a query remembers the state of the workloads at its start.
  if (absl::c_any_of(query->parts,
                     [](const auto& part) { return part.requirements.conditions.workloads; }))
    absl::StrAppend(&key, "\n", ++unshared_queries_);
  std::unique_ptr<SharedQuery>& shared = queries_[key];
  if (shared == nullptr) {
    shared = std::make_unique<SharedQuery>(
        SharedQuery{.query = *std::move(query),
                    .detail = detail,
                    .repeat_at = clock_.Elapsed() + kRepeatInterval,
                    .refresh_at = NextRefresh(clock_.Elapsed() + kRefreshInterval / 2)});
  }
  const absl::Duration now = clock_.Elapsed();
  const Waiter* id = waiter.get();
  v1::FinishedWait record;
  if (caller && caller->is_logged) {
    *record.mutable_start_time() = ToProto(clock_.Now());
    record.set_caller(caller->name);
    record.set_peer(caller->peer);
    record.set_scopes(access.text());
    *record.mutable_request() = request;
    record.mutable_request()->clear_resume_token();
  }
  shared->waits[id] = {.waiter = std::move(waiter),
                       .record = record.SerializeAsString(),
                       .caller = name,
                       .weight = weight,
                       .single_check = single_check,
                       .fail_fast = request.fail_fast(),
                       .started = now,
                       .deadline = now + (single_check ? kSingleCheckTimeout : timeout),
                       .stable_for = FromProto(request.stable_for()),
                       .change_deadline = ChangeDeadline(
                           single_check ? std::nullopt : shared->query.requirements.change_within)};
  shared->any_fails_fast |= request.fail_fast();
  shared->wake_at = now;
  query_of_waiter_[id] = shared.get();
}

void Waits::Cancel(const Waiter* waiter) {
  const auto found = query_of_waiter_.find(waiter);
  if (found == query_of_waiter_.end()) return;
  SharedQuery& shared = *found->second;
  Interrupt(shared, shared.waits.at(waiter), "the call ended before the wait finished");
  Close(shared.waits.at(waiter));
  shared.waits.erase(waiter);
}

void Waits::Close(const Wait& wait) {
  query_of_waiter_.erase(wait.waiter.get());
  open_by_caller_[wait.caller] -= wait.weight;
}

void Waits::EndAll(const absl::Status& status) {
  for (const auto& [key, shared] : queries_) {
    for (auto& [id, wait] : std::exchange(shared->waits, {})) {
      Interrupt(*shared, wait, status.message());
      wait.waiter->End(status);
    }
  }
  query_of_waiter_.clear();
  open_by_caller_.clear();
}

void Waits::Interrupt(const SharedQuery& shared, Wait& wait, absl::string_view why) {
  if (wait.record.empty()) return;
  Response response = ToResponse(shared.result, clock_.Now());
  if (response.state() == v1::READY) response.set_state(v1::UNKNOWN);  // It was never confirmed.
  v1::FinishedWait record = ParseFinishedWait(wait.record);
  record.set_interruption(std::string(why));
  wait_log_.Add(std::move(record), std::move(response), nullptr);
}

std::vector<v1::FinishedWait> Waits::ListOpen(
    const std::function<bool(const v1::ObjectRef&)>& concerns, size_t limit) const {
  std::vector<v1::FinishedWait> found;
  for (const auto& [key, shared] : queries_) {
    if (absl::c_none_of(shared->result.verdicts, [&concerns](const v1::Verdict& verdict) {
          return concerns(verdict.object());
        }))
      continue;
    Response response = ToResponse(shared->result, clock_.Now());
    // It is still being confirmed, or has to stay ready for longer.
    if (response.state() == v1::READY) response.set_state(v1::PROGRESSING);
    for (const auto& [id, wait] : shared->waits) {
      if (found.size() == limit) return found;
      if (!wait.record.empty())
        SetResponse(response, found.emplace_back(ParseFinishedWait(wait.record)));
    }
  }
  return found;
}

void Waits::Invalidate(const absl::flat_hash_set<Key>& changes) {
  if (queries_.empty()) return;
  for (const Key key : changes) {
    dependencies_.ForEachReader(key, [](SharedQuery* shared) {
      shared->changed = true;
      shared->sampled = false;
    });
    throttle_dependencies_.ForEachReader(key,
                                         [](QueryThrottle* throttle) { throttle->NoteChange(); });
  }
}

int Waits::SampleStability(bool evaluate) {
  int sampled = 0;
  absl::erase_if(timing_stability_, [&](SharedQuery* shared) {
    if (!shared->changed || std::exchange(shared->sampled, true)) return false;
    ++sampled;
    // The result is not kept: it is of a commit that is only partly applied.
    const absl::StatusOr<QueryResult> result =
        evaluate ? EvaluateQuery(providers_, fleet_, shared->query, Detail::kSummary, clock_.Now())
                 : absl::UnknownError("");
    if (result.ok() && result->state == v1::READY) {
      dependencies_.Set(shared, result->keys);
      return false;
    }
    shared->last_state_hash = 0;
    return true;
  });
  return sampled;
}

absl::Duration Waits::Advance() {
  const absl::Duration now = clock_.Elapsed();
  const absl::Time wall = clock_.Now();
  const bool answers_changed = rounds_.TakeAnswersChanged();
  absl::Duration idle = absl::InfiniteDuration();
  for (auto next = queries_.begin(); next != queries_.end();) {
    SharedQuery& shared = *next->second;
    // Re-evaluate after a round even if nothing changed, to update the verdict's evidence time.
    const absl::Duration delay = DelayOfEvaluation(shared, now, wall);
    const bool due = delay <= absl::ZeroDuration() || (answers_changed && shared.awaits_round);
    if (!shared.waits.empty() && (due || std::min(shared.wake_at, shared.repeat_at) <= now)) {
      const absl::Status status = due ? Reevaluate(shared) : absl::OkStatus();
      shared.wake_at = absl::InfiniteDuration();
      shared.awaits_round = false;
      timing_stability_.erase(&shared);
      if (status.ok()) RequestPods(shared);
      for (auto wait = shared.waits.begin(); wait != shared.waits.end();) {
        if (!status.ok()) {
          Interrupt(shared, wait->second, status.message());
          wait->second.waiter->End(status);
        }
        if (status.ok() && !Advance(shared, wait->second)) {
          ++wait;
          continue;
        }
        Close(wait->second);
        shared.waits.erase(wait++);
      }
      if (shared.repeat_at <= now) shared.repeat_at = now + kRepeatInterval;
    }
    if (!shared.waits.empty() && shared.refresh_at <= now) {
      shared.refresh_at = NextRefresh(now);
      for (const auto& [source, scopes] : shared.result.scopes_to_confirm) {
        // A collector stops watching a DaemonSet's pods unless rounds keep asking for them.
        if ((shared.result.state != v1::READY || shared.result.has_conditions) &&
            !fleet_.FindSource(source)->IsSilent(wall))
          rounds_.Require(source, scopes, rounds_.last_begun());
      }
    }
    if (shared.waits.empty()) {
      dependencies_.Remove(&shared);
      throttle_dependencies_.Remove(&shared.throttle);
      timing_stability_.erase(&shared);
      next = queries_.erase(next);
    } else {
      idle = std::min({idle, shared.wake_at - now, shared.repeat_at - now, shared.refresh_at - now,
                       due ? shared.result.recheck_at - wall : delay});
      ++next;
    }
  }
  return idle;
}

void Waits::RequestPods(SharedQuery& shared) {
  if (shared.result.unrequested.empty()) return shared.requested_after.reset();
  const Rounds::Number after = shared.requested_after.value_or(rounds_.last_begun());
  shared.requested_after = after;
  for (const auto& [source, scopes] : shared.result.unrequested) {
    // The collector picks the pods by their budgets, so those are confirmed in the same round.
    rounds_.Require(source, shared.result.scopes_to_confirm[source], after);
  }
}

absl::Duration Waits::DelayOfEvaluation(SharedQuery& shared, absl::Duration now, absl::Time wall) {
  if (!shared.changed && wall < shared.result.recheck_at) return shared.result.recheck_at - wall;
  // A wait that may end, is sent a message or asks for a round needs the present result.
  if (shared.awaits_round || std::min({shared.wake_at, shared.repeat_at, shared.refresh_at}) <= now)
    return absl::ZeroDuration();
  const auto evaluate = [&](const UnreadyMatch& match) {
    std::optional<UnreadyMatch> again =
        EvaluateAgain(providers_, fleet_, shared.query, match, wall);
    if (again) throttle_dependencies_.Set(&shared.throttle, again->keys);
    return again;
  };
  return shared.throttle.Delay(
      now, wall, shared.any_fails_fast ? kMaxFailFastDelay : kRepeatInterval, evaluate);
}

absl::Status Waits::Reevaluate(SharedQuery& shared) {
  shared.changed = false;
  ASSIGN_OR_RETURN(shared.result,
                   EvaluateQuery(providers_, fleet_, shared.query, shared.detail, clock_.Now()));
  QueryResult& result = shared.result;
  dependencies_.Set(&shared, std::move(result.keys));
  shared.throttle.Reset(result, clock_.Elapsed());
  throttle_dependencies_.Set(&shared.throttle, shared.throttle.keys());
  if (fleet_.IsLoading()) {
    wanted_sources_.insert(result.needs_loaded.begin(), result.needs_loaded.end());
    for (const auto& [source, scopes] : result.scopes_to_confirm) wanted_sources_.insert(source);
  }
  shared.query.RememberWorkloads(result.workloads_seen);
  shared.resume_token = shared.query.ResumeToken();

  size_t state_hash = absl::HashOf(result.state);
  for (const auto& [source, scopes] : result.scopes_to_confirm) {
    state_hash = absl::HashOf(state_hash, fleet_.FindSource(source)->state().gaps());
  }
  if (std::exchange(shared.last_state_hash, state_hash) != state_hash)
    shared.stable_since = clock_.Elapsed();
  // A gap does not undo a confirmation, and the round's own relist may be what found it.
  size_t candidate = absl::HashOf(result.state);
  for (const v1::Verdict& verdict : result.verdicts) {
    candidate = absl::HashOf(candidate, verdict.object().uid(), verdict.generation());
  }
  if (std::exchange(shared.candidate_hash, candidate) != candidate) ++shared.candidate;
  return absl::OkStatus();
}

bool Waits::Advance(SharedQuery& shared, Wait& wait) {
  const absl::Duration now = clock_.Elapsed();
  const v1::State state = shared.result.state;
  const auto wake_at = [&shared](absl::Duration when) {
    shared.wake_at = std::min(shared.wake_at, when);
  };
  Response response = ToResponse(shared.result, clock_.Now());

  // A change requested just before the wait may be invisible for the provider's settle time.
  const absl::Duration settle_time =
      wait.single_check ? absl::ZeroDuration() : shared.result.settle_time;
  const absl::Duration stable_at = std::max(
      std::max(wait.started, shared.stable_since) + wait.stable_for, wait.started + settle_time);
  const bool ready = state == v1::READY && now >= stable_at;
  if (state == v1::READY && wait.stable_for > absl::ZeroDuration())
    timing_stability_.insert(&shared);
  const bool should_fail_fast =
      wait.change_deadline.IsOverdue(shared.result, now - wait.started, response) ||
      (wait.fail_fast && (state == v1::STALLED || state == v1::HELD));
  if (now < wait.started + wait.change_deadline.within())
    wake_at(wait.started + wait.change_deadline.within());
  if (state == v1::READY && !ready) {
    MarkUnstable(std::max(wait.stable_for, settle_time), clock_.Now() + (stable_at - now),
                 response);
    wake_at(stable_at);
  }

  bool finished = now >= wait.deadline + kTimeoutGrace;
  Response::Outcome outcome = Response::OUTCOME_TIMED_OUT;
  if (ready || should_fail_fast || wait.single_check) {
    // A zero-timeout wait that is not ready needs only a round that began after the request. So
    // does a preflight check, for which each further round would list the pods again.
    const bool is_verdict = (ready || should_fail_fast) && shared.detail != Detail::kPreflight;
    BeginConfirmation(wait, is_verdict ? shared.candidate : kAnyResult);
    const bool confirmed = Confirm(shared, wait, response);
    if (confirmed && wait.single_check && shared.result.awaits_demand) {
      response.set_confirming(true);
    } else if (confirmed) {
      finished = true;
      if (ready || should_fail_fast)
        outcome = ready ? Response::OUTCOME_READY : Response::OUTCOME_FAILED_FAST;
    }
    finished |= (wait.single_check || now >= wait.deadline) && !response.confirming();
    shared.awaits_round = true;
  } else {
    response.set_confirming(absl::c_any_of(shared.result.verdicts, IsStillListing));
    finished = ConfirmBeforeTimeout(shared, wait, response);
  }

  if (finished) {
    response.set_outcome(outcome);
    response.set_confirming(false);
    if (!wait.record.empty()) {
      wait_log_.Add(ParseFinishedWait(wait.record), std::move(response), wait.waiter);
    } else {
      wait.waiter->End(std::move(response));
    }
    return true;
  }
  response.set_resume_token(shared.resume_token);
  wake_at(now < wait.deadline ? wait.deadline : wait.deadline + kTimeoutGrace);
  if (wait.candidate && response.confirming() && wait.last_sent &&
      now < wait.candidate_since + kConfirmationGrace) {
    wake_at(wait.candidate_since + kConfirmationGrace);
  } else if (const size_t fingerprint = Fingerprint(response);
             std::exchange(wait.last_sent, fingerprint) != fingerprint) {
    wait.waiter->Update(response);
  } else if (shared.repeat_at <= now) {
    response.set_unchanged(true);
    wait.waiter->Repeat(response);
  }
  return false;
}

void Waits::BeginConfirmation(Wait& wait, int64_t candidate) {
  if (std::exchange(wait.candidate, candidate) == candidate) return;
  wait.candidate_since = clock_.Elapsed();
  wait.after_round = rounds_.last_begun();
  wait.confirmed.clear();
}

bool Waits::ConfirmBeforeTimeout(SharedQuery& shared, Wait& wait, Response& response) {
  const absl::Duration now = clock_.Elapsed();
  const absl::Duration early =
      wait.deadline - std::min(kEarlyConfirmation, (wait.deadline - wait.started) / 2);
  const bool at_deadline = now >= wait.deadline;
  if (now < early || (!at_deadline && wait.confirmed_before_deadline)) {
    if (now < early) shared.wake_at = std::min(shared.wake_at, early);
    wait.candidate.reset();
    return false;
  }
  // An UNKNOWN result blames no machine, and already says what is wrong.
  if (at_deadline && shared.result.state == v1::UNKNOWN) return true;
  // A round that is still running at the deadline is not abandoned for a new one.
  const bool is_running = wait.candidate == kBeforeDeadline && !wait.confirmed_before_deadline;
  BeginConfirmation(wait, at_deadline && !is_running ? kAtDeadline : kBeforeDeadline);
  shared.awaits_round = true;
  Response checked = response;
  const bool confirmed = Confirm(shared, wait, checked);
  if (!at_deadline) {
    wait.confirmed_before_deadline = confirmed;
    return false;
  }
  if (checked.confirming() && now < wait.deadline + kTimeoutGrace) return false;
  // A slow last round leaves the earlier one standing. A failed one does not.
  if (!checked.confirming() || !wait.confirmed_before_deadline) response = std::move(checked);
  return true;
}

bool Waits::Confirm(const SharedQuery& shared, Wait& wait, Response& response) {
  bool pending = false;
  bool failed = false;
  for (const auto& [source, scopes] : shared.result.scopes_to_confirm) {
    if (absl::c_includes(wait.confirmed[source], scopes)) continue;
    // Skip a silent source once the result is UNKNOWN, since it will not answer.
    if (shared.result.state == v1::UNKNOWN && fleet_.FindSource(source)->IsSilent(clock_.Now()))
      continue;
    const Rounds::Answer answer = rounds_.Require(source, scopes, wait.after_round);
    if (answer.status == Rounds::Answer::kConfirmed) {
      wait.confirmed[source] = scopes;
      continue;
    }
    (answer.status == Rounds::Answer::kPending ? pending : failed) = true;
    const bool waiting = answer.status == Rounds::Answer::kPending &&
                         clock_.Elapsed() < wait.deadline + kTimeoutGrace;
    // If the source is completely unreadable, the verdict already gives the cause.
    const v1::Coverage& coverage = fleet_.FindSource(source)->state().coverage();
    if (!coverage.discovered() && !coverage.problem().empty()) continue;
    Finding finding(codes::kNotConfirmed,
                    absl::StrCat("source ", source,
                                 waiting ? " is being re-read to confirm the verdict"
                                         : " could not be re-read to confirm the verdict"),
                    /*about_machines=*/false);
    // Rounds are shared, so the error may name objects that this caller may not see.
    if (!waiting) {
      finding.Quote(shared.query.access.AllowsAllOf(source) ? answer.problem : "");
      ExplainNoContact(*fleet_.FindSource(source),
                       "check the collector, and its connection to the API", finding);
    }
    AddBlocker(finding, source, response);
  }
  response.set_confirming(pending && !failed);
  if (pending || failed) return false;
  for (v1::Verdict& verdict : *response.mutable_verdicts()) {
    const auto confirmed = wait.confirmed.find(verdict.object().source());
    if (confirmed == wait.confirmed.end() || confirmed->second.empty()) continue;
    verdict.mutable_evidence()->set_confirmed(true);
  }
  return true;
}

Response ToResponse(const QueryResult& result, absl::Time now) {
  Response response;
  *response.mutable_time() = ToProto(now);
  response.set_state(result.state);
  response.set_conditions_checked(result.has_conditions);
  response.mutable_verdicts()->Add(result.verdicts.begin(), result.verdicts.end());
  response.mutable_reasons()->Add(result.reasons.begin(), result.reasons.end());
  return response;
}

size_t Fingerprint(const Response& response) {
  size_t hash =
      absl::HashOf(response.state(), response.confirming(), response.resume_token().size());
  for (const v1::Verdict& verdict : response.verdicts())
    hash = absl::HashOf(hash, Fingerprint(verdict));
  for (const v1::Reason& reason : response.reasons()) hash = absl::HashOf(hash, reason.message());
  return hash;
}

void MarkUnstable(absl::Duration stable_for, absl::Time stable_at, Response& response) {
  Finding finding(
      codes::kNotStableYet,
      absl::StrCat("ready, but must stay ready for ", FormatRoundedDuration(stable_for)),
      /*about_machines=*/false);
  // Truncate to seconds, so that jitter between the two clocks does not change the message.
  AddBlocker(finding.NotBefore(absl::FromUnixSeconds(absl::ToUnixSeconds(stable_at))), "",
             response);
}

}  // namespace rollcall
