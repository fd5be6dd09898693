// Detects NodeClaims that are deleted before they register. Each replacement is new and the pool
// stays Ready, so the only evidence is the NodeClaims that were seen earlier and the pool's
// NodeRegistrationHealthy condition.

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// If Karpenter retries at all, it does so within its batching window of 10 seconds.
constexpr absl::Duration kRetryTimeout = absl::Minutes(1);
// The maximum time that Karpenter takes to fall back through unavailable instance types.
constexpr absl::Duration kFallbackTimeout = absl::Minutes(2);

// After a fix, NodeClaims from before it can still turn NodeRegistrationHealthy False while the
// first new ones are booting.
constexpr absl::Duration kBootGracePeriod = absl::Minutes(2);

constexpr const char* kBootHint =
    "read the boot log of a new instance; suspect the NodeClass's image, user data, role or "
    "network";

// Limits the stored state. Further failures add nothing to the verdict.
constexpr int kMaxStoredFailures = 100;

using Attempt = Memory::Attempt;

struct Failure {
  int64_t created = 0;
  int64_t ended = 0;
  const Attempt* attempt = nullptr;
};

int64_t EndOf(const Attempt& attempt) { return std::max(attempt.created(), attempt.deleted()); }

// Whether the attempt is from before the last edit or the last success.
bool IsObsolete(const PoolContext& context, const Attempt& attempt) {
  return attempt.created() < std::max(context.pool_state.edited(), context.object->created()) ||
         EndOf(attempt) < context.pool_state.registered();
}

// Returns failures oldest first.
std::vector<Failure> FindFailures(const PoolContext& context) {
  std::vector<Failure> failures;
  const int64_t last_launch = context.LastLaunch();
  for (const Attempt& attempt : context.pool_state.attempts()) {
    if ((attempt.gone() || attempt.deleted() != 0) && !IsObsolete(context, attempt) &&
        (attempt.launched() || EndOf(attempt) > last_launch))
      failures.push_back({attempt.created(), EndOf(attempt), &attempt});
  }
  absl::c_stable_sort(failures,
                      [](const Failure& a, const Failure& b) { return a.ended < b.ended; });
  return failures;
}

// Counts the failures that no later NodeClaim has replaced. Timestamps have a resolution of one
// second, so they are doubled to order the steps within a second.
int CountUnreplaced(const PoolContext& context, const std::vector<Failure>& failures) {
  std::vector<std::pair<int64_t, int>> steps;
  for (const Failure& failure : failures) {
    steps.emplace_back(2 * failure.created + 1, -1);
    steps.emplace_back(std::max(2 * failure.ended, 2 * failure.created + 2), +1);
  }
  for (const Object* claim : context.claims) {
    if ((*claim)->deleting_since() == 0) steps.emplace_back(2 * (*claim)->created() + 2, -1);
  }
  absl::c_sort(steps, [](const auto& a, const auto& b) {
    return std::pair(a.first, -a.second) < std::pair(b.first, -b.second);
  });
  int unreplaced = 0;
  for (const auto& [time, change] : steps) unreplaced = std::max(0, unreplaced + change);
  return unreplaced;
}

bool IsFailingRepeatedly(PoolContext& context, const std::vector<Failure>& failures) {
  if (failures.size() < 2) return false;
  if (context.pool.registration().fails()) return true;
  const Failure& first = failures.front();
  const Failure& last = failures.back();
  if (last.created < first.ended) return false;  // No retry has failed yet, so it may be transient.
  const absl::Time due = absl::FromUnixSeconds(first.created) + kFallbackTimeout;
  if (last.attempt->launched() || context.view.now() >= due) return true;
  context.findings.RecheckAt(due);
  return false;
}

void ReportFailures(PoolContext& context, const std::vector<Failure>& failures) {
  const Attempt& last = *failures.back().attempt;
  const bool launched = last.launched();
  Finding& finding = context.findings.Add(
      IsFailingRepeatedly(context, failures) ? codes::kMachinesNotJoining : codes::kClaimsRetrying,
      absl::StrCat(Pluralize(std::ssize(failures), "NodeClaim"), " of ", context.name(),
                   launched ? " launched and never registered" : " could not be launched"));
  finding.About(context.object.record())
      .Since(TimeIfKnown(failures.front().created))
      .Quote(QuoteCondition(last.cause()))
      .Hint(launched ? kBootHint : "");
  if (context.pool.registration().fails())
    finding.Quote(QuoteCondition(context.pool.registration()));
}

// NodeRegistrationHealthy stays False after a full recovery, so it counts only if no NodeClaim has
// registered since it became False.
void CheckRegistrationHealth(PoolContext& context, const std::vector<WaitingPod>& pods,
                             bool has_demand) {
  const Condition& condition = context.pool.registration();
  if (!condition.fails()) return;
  const bool recovered = context.pool_state.registered() > condition.since();
  const bool has_ready_claim = absl::c_any_of(context.claims, [](const Object* claim) {
    return MachineStatusOf(*claim).stage == v1::Machine::READY;
  });
  const bool scaled_to_zero = context.pool.has_replicas() && context.pool.replicas() == 0;
  // Demand that predates the failure is the demand that the failed NodeClaims were created for.
  const std::optional<absl::Time> failed_at = TimeIfKnown(condition.since());
  const bool same_demand =
      (context.pool.has_replicas() && has_demand) ||
      absl::c_any_of(pods, [&](const WaitingPod& waiting) { return waiting.Since() < failed_at; });

  // If an edit was observed, so was every failure after it. There were none, so the condition then
  // refers to NodeClaims from before the edit.
  const absl::Time due = absl::FromUnixSeconds(condition.since()) + kBootGracePeriod;
  const bool overdue = context.view.now() >= due;
  if (!overdue) context.findings.RecheckAt(due);
  const bool stalled = !recovered && same_demand && overdue && context.pool_state.edited() == 0;
  Finding& finding = context.findings.Add(
      stalled ? codes::kMachinesNotJoining : codes::kRegistrationUnhealthy,
      absl::StrCat("NodeClaims of ", context.name(),
                   recovered ? " failed to register earlier, but others have registered since"
                             : " have been failing to register"));
  finding.About(context.object.record()).Quote(QuoteCondition(condition));
  if (recovered) return;
  finding.Since(failed_at).Hint(kBootHint);
  if (!stalled && !has_ready_claim && !scaled_to_zero) finding.SetState(v1::PROGRESSING);
}

}  // namespace

void TrackAttempts(PoolContext& context) {
  absl::flat_hash_set<uint64_t> existing;
  for (const Object* claim : context.claims) existing.insert(StableHash((*claim)->uid()));
  auto& attempts = *context.pool_state.mutable_attempts();
  attempts.erase(std::remove_if(attempts.begin(), attempts.end(),
                                [&](const Attempt& attempt) {
                                  return existing.contains(attempt.uid_hash()) ||
                                         IsObsolete(context, attempt);
                                }),
                 attempts.end());
  attempts.DeleteSubrange(0, std::max(0, attempts.size() - kMaxStoredFailures));
  for (Attempt& attempt : attempts) attempt.set_gone(true);

  for (const Object* claim : context.claims) {
    const auto& payload = claim->As<NodeClaim>();
    if (payload.registered().holds()) continue;
    Attempt& attempt = *attempts.Add();
    attempt.set_uid_hash(StableHash((*claim)->uid()));
    attempt.set_created((*claim)->created());
    attempt.set_deleted((*claim)->deleting_since());
    attempt.set_launched(payload.launched().holds());
    *attempt.mutable_cause() = attempt.launched() ? payload.registered() : payload.launched();
  }
}

int CheckFailures(PoolContext& context, const std::vector<WaitingPod>& pods) {
  int live_claims = 0;
  bool has_unregistered = false;
  for (const Object* claim : context.claims) {
    if ((*claim)->deleting_since() != 0) continue;
    ++live_claims;
    has_unregistered |= !claim->As<NodeClaim>().registered().holds();
  }
  const bool has_demand =
      !pods.empty() || has_unregistered || live_claims < context.pool.replicas();

  std::vector<Failure> failures = FindFailures(context);
  if (!failures.empty()) {
    const absl::Time retry_by = absl::FromUnixSeconds(failures.back().ended) + kRetryTimeout;
    // If no retry followed the failures, their demand had ended, and any current demand is
    // unrelated.
    const bool retried =
        absl::c_any_of(pods,
                       [&](const WaitingPod& waiting) { return waiting.Since() < retry_by; }) ||
        absl::c_any_of(context.claims, [&](const Object* claim) {
          return absl::FromUnixSeconds((*claim)->created()) < retry_by &&
                 !claim->As<NodeClaim>().registered().holds();
        });
    if (context.view.now() < retry_by) {
      context.findings.RecheckAt(retry_by);
    } else if (!retried) {
      failures.clear();
    }
  }
  if (failures.empty()) {
    CheckRegistrationHealth(context, pods, has_demand);
    return 0;
  }
  ReportFailures(context, failures);
  return CountUnreplaced(context, failures);
}

}  // namespace rollcall::karpenter
