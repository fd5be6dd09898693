// Claims that die before they register. Each one looks young and the pool stays Ready, so it takes
// the deleted ones, or the one condition that remembers them, to see it.

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// Karpenter tries again within its batching window of 10 seconds, if it is going to.
constexpr absl::Duration kRetryWithin = absl::Minutes(1);
// Falling back through the instance types that are sold out takes this long at most.
constexpr absl::Duration kFallBackWithin = absl::Minutes(2);

// NodeRegistrationHealthy can turn False over claims from before a fix, while its first claims
// boot.
constexpr absl::Duration kBootWithin = absl::Minutes(2);

constexpr const char* kBootHint =
    "read the boot log of a new instance; suspect the NodeClass's image, user data, role or "
    "network";

struct Failure {
  int64_t created = 0;
  int64_t ended = 0;
  const v1::Record* record = nullptr;
  NodeClaim claim;
};

// Oldest first. Those that were made before the last edit, or before a success, say nothing now.
std::vector<Failure> FindFailures(const PoolContext& context) {
  std::vector<Failure> failures;
  const auto consider = [&](const v1::Record& record) {
    if (record.owner().name() != context.object->name() || KindOf(record) != kNodeClaim) return;
    Failure failure{record.created(), std::max(record.created(), record.deleting_since()), &record};
    if (!failure.claim.ParseFromString(record.payload()) || failure.claim.registered().holds())
      return;
    if (!failure.claim.launched().holds() && failure.ended <= context.LastLaunch()) return;
    const Memory& memory = context.memory;
    if (failure.created >= std::max(memory.edited(), context.object->created()) &&
        failure.ended >= memory.registered()) {
      failures.push_back(std::move(failure));
    }
  };
  for (const auto& record : context.view.source().recently_deleted(/*machines=*/true))
    consider(*record);
  for (const Object* claim : context.claims) {
    if ((*claim)->deleting_since() != 0) consider(claim->record());
  }
  absl::c_stable_sort(failures,
                      [](const Failure& a, const Failure& b) { return a.ended < b.ended; });
  return failures;
}

// How many failures no later claim has made up for. A time has one second's precision.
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
  int open = 0;
  for (const auto& [time, change] : steps) open = std::max(0, open + change);
  return open;
}

bool KeepFailing(PoolContext& context, const std::vector<Failure>& failures) {
  if (failures.size() < 2) return false;
  if (context.pool.registration().fails()) return true;
  const Failure& first = failures.front();
  const Failure& last = failures.back();
  if (last.created < first.ended) return false;  // One wave, which may be bad luck.
  const absl::Time due = absl::FromUnixSeconds(first.created) + kFallBackWithin;
  if (last.claim.launched().holds() || context.view.now() >= due) return true;
  context.findings.RecheckAt(due);
  return false;
}

void ReportFailures(PoolContext& context, const std::vector<Failure>& failures) {
  const NodeClaim& last = failures.back().claim;
  const bool launched = last.launched().holds();
  Finding& finding = context.findings.Add(
      KeepFailing(context, failures) ? codes::kMachinesNotJoining : codes::kClaimsRetrying,
      absl::StrCat(Pluralize(std::ssize(failures), "NodeClaim"), " of ", context.name(),
                   launched ? " launched and never registered" : " could not be launched"));
  finding.About(context.object.record())
      .Since(TimeIfKnown(failures.front().created))
      .Quote(QuoteCondition(launched ? last.registered() : last.launched()))
      .Hint(launched ? kBootHint : "");
  if (context.pool.registration().fails())
    finding.Quote(QuoteCondition(context.pool.registration()));
}

// The condition outlasts a full recovery, so it counts only while nothing has registered since.
void CheckRegistrationHealth(PoolContext& context, const std::vector<WaitingPod>& pods,
                             bool has_demand) {
  const Condition& condition = context.pool.registration();
  if (!condition.fails()) return;
  const bool recovered = context.memory.registered() > condition.since();
  const bool works = absl::c_any_of(context.claims, [](const Object* claim) {
    return MachineStatusOf(*claim).stage == v1::Machine::READY;
  });
  const bool unwanted = context.pool.has_replicas() && context.pool.replicas() == 0;
  // What has been waiting since before the failure is what failed.
  const std::optional<absl::Time> failed_at = TimeIfKnown(condition.since());
  const bool same_demand =
      (context.pool.has_replicas() && has_demand) ||
      absl::c_any_of(pods, [&](const WaitingPod& waiting) { return waiting.Since() < failed_at; });

  // Once an edit has been seen, so has every failure after it, and these were of earlier claims.
  const absl::Time due = absl::FromUnixSeconds(condition.since()) + kBootWithin;
  const bool overdue = context.view.now() >= due;
  if (!overdue) context.findings.RecheckAt(due);
  const bool stalled = !recovered && same_demand && overdue && context.memory.edited() == 0;
  Finding& finding = context.findings.Add(
      stalled ? codes::kMachinesNotJoining : codes::kRegistrationUnhealthy,
      absl::StrCat("NodeClaims of ", context.name(),
                   recovered ? " failed to register earlier, and others have since"
                             : " have been failing to register"));
  finding.About(context.object.record()).Quote(QuoteCondition(condition));
  if (recovered) return;
  finding.Since(failed_at).Hint(kBootHint);
  if (!stalled && !works && !unwanted) finding.SetState(v1::PROGRESSING);
}

}  // namespace

int CheckFailures(PoolContext& context, const std::vector<WaitingPod>& pods) {
  int staying = 0;
  bool arriving = false;
  for (const Object* claim : context.claims) {
    if ((*claim)->deleting_since() != 0) continue;
    ++staying;
    arriving |= !claim->As<NodeClaim>().registered().holds();
  }
  const bool has_demand = !pods.empty() || arriving || staying < context.pool.replicas();

  std::vector<Failure> failures = FindFailures(context);
  if (!failures.empty()) {
    const absl::Time retry_by = absl::FromUnixSeconds(failures.back().ended) + kRetryWithin;
    // If nothing followed them, the demand had gone, and what is wanted now is a new matter.
    const bool followed =
        absl::c_any_of(pods,
                       [&](const WaitingPod& waiting) { return waiting.Since() < retry_by; }) ||
        absl::c_any_of(context.claims, [&](const Object* claim) {
          return absl::FromUnixSeconds((*claim)->created()) < retry_by &&
                 !claim->As<NodeClaim>().registered().holds();
        });
    if (context.view.now() < retry_by) {
      context.findings.RecheckAt(retry_by);
    } else if (!followed) {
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
