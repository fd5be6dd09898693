#include "services/engine/verdicts/preflight.h"

#include <absl/strings/ascii.h>

#include "services/common/text.h"
#include "services/common/version.h"
#include "services/engine/verdicts/target_nodes.h"
#include "services/providers/common/drain.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/providers.h"

namespace rollcall {
namespace {

void ReportNotChecked(absl::string_view checks, const Unavailability& why, Findings& result) {
  result.Add(codes::kNotChecked, absl::StrCat(checks, " not checked: ", why.cause))
      .Hint(why.hint + (why.hint.empty() ? "" : "; ") + "--ignore NOT_CHECKED accepts this")
      .SetState(v1::UNKNOWN);
}

// A pool that only lags, with nothing upgrading it, is what one expects before its upgrade.
void CheckPresentState(const v1::Record& record, const Findings& present, Findings& result) {
  const bool is_held =
      present.State() == v1::HELD || record.category() == v1::Record::CATEGORY_NODE;
  for (const Finding& finding : present.all) {
    const Code& code = finding.code();
    if (code.Is(Code::kStopsRollout)) {
      result.all.push_back(finding);
      result.all.back().set_blocks(true);
    }
    if (&code == &codes::kEvidenceLimited) result.all.push_back(finding);
    if (code.Is(Code::kHidesHolds)) {
      const v1::Reason reason = finding.ToReason("");
      ReportNotChecked("pauses and versions were", {reason.message(), reason.hint()}, result);
    }
    const bool is_lag = &code == &codes::kMachinesOutdated && is_held;
    if (!finding.blocks() || !present.IsShown(finding) || code.Is(Code::kHold) || is_lag) continue;
    const v1::Reason reason = finding.ToReason("");
    result.Add(codes::kAlreadyUnready, absl::StrCat(ShortName(record), " is already not ready"))
        .About(record)
        .Quote(absl::StrCat(reason.message().substr(0, reason.message().find('\n')), " [",
                            code.name, "]"))
        .Hint("let it finish, or fix it; 'rollcall status' gives the details");
  }
}

// Returns nullopt unless both are versions with a minor, and with the same major.
std::optional<int64_t> MinorsFrom(absl::string_view from, absl::string_view to) {
  const std::vector<int64_t> a = Version::Parse(from).value_or(Version()).numbers;
  const std::vector<int64_t> b = Version::Parse(to).value_or(Version()).numbers;
  if (a.size() < 2 || b.size() < 2 || a[0] != b[0]) return std::nullopt;
  return b[1] - a[1];
}

void CheckVersions(const View& view, const v1::Record& record, const std::string& version,
                   const Findings& present, Findings& result) {
  const bool has_control_plane = record.category() == v1::Record::CATEGORY_CLUSTER ||
                                 IsFleetCluster(record) || present.role == "control-plane";
  const bool is_release = HaveSameMajor(present.versions.release, version);
  const std::string oldest = is_release ? present.versions.release : OldestVersion("", present);
  std::string control_plane = is_release ? oldest : present.versions.control_plane;
  if (control_plane.empty() && has_control_plane) control_plane = oldest;
  const std::optional<int64_t> steps = MinorsFrom(control_plane, version);
  if (!steps) {
    return ReportNotChecked(
        "the version skew was",
        control_plane.empty()
            ? Unavailability{"the control plane's version is not known",
                             "ask about the whole cluster; with files, add the output of 'kubectl "
                             "version -o json'"}
            : Unavailability{absl::StrCat(version, " is not comparable with ", control_plane),
                             "give a version of the same kind"},
        result);
  }

  const std::string from = absl::StrCat("the control plane is on ", control_plane);
  if (*steps > 1) {
    result
        .Add(codes::kMinorSkipped,
             absl::StrCat(from, ", and cannot skip a minor version on its way to ", version))
        .About(record)
        .Hint("upgrade one minor version at a time");
  } else if (*steps < 0 && has_control_plane) {
    result.Add(codes::kMinorDowngraded, absl::StrCat(from, ", and cannot go back to ", version))
        .About(record)
        .Hint("check --version");
  } else if (*steps == 1 && !has_control_plane) {
    // Where only Nodes are visible, there is no target that includes the control plane.
    const bool only_nodes = view.providers().Describe(KindOf(record)).value_or(KindInfo()).shared;
    result.Add(codes::kControlPlaneBehind, absl::StrCat(from, ", and no kubelet may be newer"))
        .About(record)
        .Hint("upgrade the control plane first; to check both, ask about the cluster")
        .set_blocks(!only_nodes);
  }

  // The control plane moves first, while the machines are still on their present versions.
  const int max_skew = present.versions.max_skew;
  std::string behind = *steps > 0 ? oldest : version;
  for (const std::string& other : present.versions.elsewhere) {
    if (*steps > 0 && (behind.empty() || OlderVersion(other, behind))) behind = other;
  }
  const std::string& ahead = *steps > 0 ? version : control_plane;
  if (const int64_t skew = MinorsFrom(behind, ahead).value_or(0); skew > max_skew) {
    result
        .Add(codes::kSkewExceeded, absl::StrCat("machines on ", behind, " would be ", skew,
                                                " minor versions behind a control plane on ", ahead,
                                                ", and the limit is ", max_skew))
        .About(record)
        .Hint(*steps > 0 ? "upgrade them first; 'rollcall lag' lists them" : "check --version");
  }
}

// Returns the worst freshness of the Nodes' pods.
Freshness DemandPodsOn(const TargetNodes& target) {
  if (target.nodes.size() > workloads::kMaxNodesListedSingly)
    return DemandPods(target.cluster, workloads::kBoundPod, "", workloads::kAllNodes);
  Freshness worst;
  for (const Object* node : target.nodes) {
    Freshness freshness = DemandPods(target.cluster, workloads::kBoundPod, "", (*node)->name());
    if (freshness.status > worst.status) worst = std::move(freshness);
  }
  return worst;
}

// Makes the result depend on a kind, or says that a check cannot be made without it.
void Require(View& cluster, Kind kind, const char* check, bool can_block, Findings& result) {
  const Freshness freshness = cluster.PeekFreshness(kind, "");
  const auto why = WhyUnavailable(freshness, absl::AsciiStrToLower(kind.name) + "s");
  // A file does not show whether the cluster has none, or they were not saved.
  const bool is_omitted = freshness.status == Freshness::kNotInFile;
  if (!why) {
    cluster.Where(kind, "", [can_block](const Object& object) {
      return can_block && !object->problem().empty();
    });
  } else if (can_block && !is_omitted) {
    ReportNotChecked(check, *why, result);
  } else if (can_block || !is_omitted) {
    result.Add(codes::kEvidenceLimited, absl::StrCat(check, " not checked: ", why->cause))
        .Hint(why->hint);
  }
}

void CheckPods(const v1::Record& record, const TargetNodes& target, Findings& result) {
  constexpr absl::string_view kChecks =
      "disruption budgets, do-not-disrupt, pods without a controller and single replicas were";
  if (!target.complete) {
    ReportNotChecked(kChecks,
                     {absl::StrCat("the Nodes of ", ShortName(record), " are not visible"),
                      "run 'rollcall preflight nodes --all' in their own cluster too"},
                     result);
  }
  if (target.nodes.empty()) return;
  View& cluster = target.cluster;
  if (!target.shows_workloads) return ReportNotChecked(kChecks, HiddenWorkloads(cluster), result);

  const Freshness pods = DemandPodsOn(target);
  if (const auto why = WhyUnavailable(pods, "pods")) return ReportNotChecked(kChecks, *why, result);
  Require(cluster, workloads::kBudget, "disruption budgets were", /*can_block=*/true, result);
  for (const Kind kind : {workloads::kDeployment, workloads::kStatefulSet})
    Require(cluster, kind, "single replicas were", /*can_block=*/false, result);
  if (pods.status == Freshness::kListing) {
    result.Add(codes::kNotListed, "the pods on the Nodes have not been listed yet");
    return;
  }
  if (!cluster.WatchesAllNamespaces(workloads::kBudget))
    ReportNotChecked("some pods were",
                     {"the collector watches only some namespaces", "run it without -n"}, result);
  workloads::ReportDrainObstacles(cluster, target.nodes, result);
  workloads::ReportFragilePods(cluster, target.nodes, result);
}

}  // namespace

void RunPreflight(View& view, const Object& object, Findings& findings) {
  if (findings.State() == v1::UNKNOWN) {
    std::erase_if(findings.all,
                  [](const Finding& finding) { return finding.state() != v1::UNKNOWN; });
    return;
  }
  const v1::Record& record = object.record();
  Findings result;
  CheckPods(record, TargetNodes::Of(view, object, findings), result);
  for (Finding& finding : findings.preflight) {
    // The pools of one cluster can report the same thing.
    Findings one;
    one.all.push_back(std::move(finding));
    result.Merge(std::move(one));
  }
  CheckPresentState(record, findings, result);
  if (const std::string version = view.preflight().value_or(""); !version.empty())
    CheckVersions(view, record, version, findings, result);

  findings.all = std::move(result.all);
}

void DecidePreflight(const Requirements& requirements, Findings& findings) {
  requirements.ApplyCodeOverrides(findings);
  bool is_blocked = false;
  for (Finding& finding : findings.all) {
    if (!finding.blocks() || finding.state() == v1::UNKNOWN) continue;
    finding.SetState(v1::HELD);
    is_blocked = true;
  }
  // A known blocker settles the question, whatever else could not be checked.
  for (Finding& finding : findings.all) {
    if (is_blocked && &finding.code() == &codes::kNotChecked) finding.set_blocks(false);
  }
}

}  // namespace rollcall
