// Explains why a node pool has not been upgraded to its control plane's version.

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/cloud_pools.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/gke/rules.h"
#include "services/providers/gke/schedule.h"

namespace rollcall::gke {
namespace {

struct Cause {
  const Code* code = nullptr;
  std::string text;
  absl::Time not_before = absl::InfiniteFuture();  // Infinite if the time is unknown.
  std::vector<std::string> notes;
};

Cause ExclusionCause(const std::vector<const Exclusion*>& exclusions, absl::Time earliest) {
  Cause cause{.code = &codes::kMaintenanceExclusion, .not_before = earliest};
  for (const Exclusion* exclusion : exclusions) {
    const bool open_ended = exclusion->until_end_of_support() || exclusion->end() == 0;
    absl::StrAppend(
        &cause.text, cause.text.empty() ? "held by " : " and ", "maintenance exclusion ",
        exclusion->name(), " (", exclusion->scope(), ") until ",
        open_ended ? "the end of support" : FormatUtc(absl::FromUnixSeconds(exclusion->end())));
    if (open_ended) cause.not_before = absl::InfiniteFuture();
  }
  return cause;
}

Cause EligibleCause(const Cluster& cluster, const NodePool& pool, const Schedule& schedule) {
  Cause cause{&codes::kWaitingForGke, "eligible, waiting for GKE to schedule it"};
  if (schedule.window_is_unknown()) cause.text = "waiting for GKE, or for a maintenance window";
  if (const auto start = TimeIfKnown(pool.auto_upgrade_start()))
    cause.notes.push_back("GKE expects to start at about " + FormatUtc(*start));
  if (cluster.scheduled_upgrades())
    cause.notes.emplace_back("the cluster has scheduled upgrades, which begin with days of notice");
  if (OlderVersion(cluster.emulated_version(), cluster.master_version())) {
    cause.notes.push_back("the control plane still emulates " + cluster.emulated_version());
  }
  if (const std::string& target = pool.info().target_version();
      OlderVersion(target, cluster.master_version())) {
    cause.notes.push_back("automatic upgrades target only " + target + " at present");
  }
  return cause;
}

// If several causes apply, returns the one that would last longest.
Cause FindCause(const Cluster& cluster, const NodePool& pool, const Schedule& schedule, bool minor,
                absl::Time now) {
  if (cluster.alpha())
    return {&codes::kAutoUpgradeOff, "in an alpha cluster, which GKE never upgrades"};
  if (!pool.auto_upgrade() && !cluster.autopilot()) {
    return {&codes::kAutoUpgradeOff,
            "not being upgraded because auto-upgrade is off, so waiting will not help"};
  }
  if (pool.excluded_until_end_of_support()) {
    return {&codes::kMaintenanceExclusion,
            "held by its own maintenance exclusion until the end of support"};
  }
  const absl::Time earliest = schedule.EarliestUpgradeTime(now);
  if (const auto exclusions = schedule.BlockingExclusions(now); !exclusions.empty())
    return ExclusionCause(exclusions, earliest);
  if (absl::c_linear_search(pool.info().paused_reasons(), "SYSTEM_CONFIG") &&
      (minor || !pool.info().only_minor_paused())) {
    return {&codes::kPausedByGoogle, "held because Google has paused its automatic upgrades"};
  }
  if (!schedule.IsWindowOpen(now))
    return {&codes::kOutsideWindow, "waiting for the next maintenance window", earliest};
  return EligibleCause(cluster, pool, schedule);
}

}  // namespace

std::string UpgradeCommand(const Object& cluster, const Object& pool) {
  if (cluster.As<Cluster>().autopilot()) return "";
  return absl::StrCat(
      "gcloud container clusters upgrade ", ShellQuote(cluster->name()), " --node-pool ",
      ShellQuote(pool->name()), " --location ", ShellQuote(cluster->location()),
      " --cluster-version ", ShellQuote(cluster.As<Cluster>().master_version()),
      cluster->namespace_().empty() ? "" : " --project " + ShellQuote(cluster->namespace_()));
}

bool PolicyForbids(const Cluster& cluster, bool minor_upgrade, absl::Time now) {
  return Schedule(cluster.policy(), minor_upgrade).EarliestUpgradeTime(now) > now;
}

void CheckExclusions(const Object& cluster, const std::string& version, absl::Time now,
                     Findings& findings) {
  const auto& state = cluster.As<Cluster>();
  const std::string& oldest =
      state.node_version().empty() ? state.master_version() : state.node_version();
  const Schedule schedule(state.policy(), nodes::MinorOf(version) != nodes::MinorOf(oldest));
  const std::vector<const Exclusion*> exclusions = schedule.BlockingExclusions(now);
  if (exclusions.empty()) return;
  const Cause cause = ExclusionCause(exclusions, schedule.EarliestUpgradeTime(now));
  Finding& finding =
      findings
          .AddToPreflight(
              codes::kMaintenanceExclusion,
              absl::StrCat("upgrades of ", ShortName(cluster.record()), " are ", cause.text))
          .About(cluster.record())
          .Hint("wait, or remove the exclusion; GKE does not apply it to a manual upgrade");
  if (cause.not_before != absl::InfiniteFuture()) finding.NotBefore(cause.not_before);
}

void ExplainLag(const Object& cluster, const Object& pool, absl::Time now, Findings& findings) {
  v1::Lag& lag = *findings.lag;
  const Policy& policy = cluster.As<Cluster>().policy();
  const bool minor = lag.size() == v1::Lag::MINOR;
  const Schedule schedule(policy, minor);
  const Cause cause = FindCause(cluster.As<Cluster>(), pool.As<NodePool>(), schedule, minor, now);
  findings.RecheckAt(schedule.NextChange(now));

  lag.set_cause(cause.text);
  Finding& finding =
      findings.Add(*cause.code, absl::StrCat(clouds::NameOf(pool), " is ", cause.text))
          .About(pool.record())
          .Hint(lag.hint());
  for (const std::string& note : cause.notes) finding.Quote(note);
  if (schedule.window_is_unknown() && cause.code != &codes::kAutoUpgradeOff) {
    finding.Quote("the next window is unknown: " + policy.window().recurrence());
  }
  finding.Quote(FormatEarlierCatchUps(lag));
  if (cause.not_before == absl::InfiniteFuture()) return;
  *lag.mutable_not_before() = ToProto(cause.not_before);
  finding.NotBefore(cause.not_before);
}

}  // namespace rollcall::gke
