// The rule for a MachineConfigPool.

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// Updating a Node takes about 10 minutes, and far longer on bare metal.
constexpr absl::Duration kStallAfter = absl::Minutes(30);
// Rendering can fail briefly during a normal upgrade.
constexpr absl::Duration kRenderGracePeriod = absl::Minutes(2);
constexpr int kMaxSkew = 2;

// Drops the commit hash that OpenShift appends to the version, because hashes are not ordered.
absl::string_view KubeletVersionOf(const Object& node) {
  const absl::string_view version = node.As<nodes::Node>().kubelet_version();
  return version.substr(0, version.find('+'));
}

v1::Machine::Stage CheckNode(View& view, const Object& node, const Object& pool,
                             Findings& findings) {
  const auto& payload = node.As<nodes::Node>();
  const auto annotation = [&node](absl::string_view key) {
    return AnnotationOf(node.record(), key);
  };
  const auto report = [&](const Code& code, std::string condition) -> Finding& {
    return findings.AddAboutMachine(code, node.record(), std::move(condition));
  };
  const std::string describe = KubectlCommand("describe", node.record());
  if (annotation(kConfigState) == "Degraded" || annotation(kConfigState) == "Unreconcilable") {
    const bool permanent = annotation(kConfigState) == "Unreconcilable";
    report(codes::kNodeDegraded, permanent ? "unable to apply its config" : "degraded")
        .Quote(annotation(kConfigError))
        .Hint(describe)
        .SetState(permanent ? v1::STALLED : v1::PROGRESSING);
    return v1::Machine::FAILED;
  }
  if (annotation(kConfigState) == "Working" ||
      annotation(kCurrentConfig) != annotation(kDesiredConfig) ||
      annotation(kCurrentImage) != annotation(kDesiredImage)) {
    const bool draining = annotation(kDesiredDrain) != annotation(kAppliedDrain) &&
                          absl::StartsWith(annotation(kDesiredDrain), "drain");
    Finding& finding =
        report(codes::kMachineUpdating,
               draining ? "draining" : (payload.ready() ? "applying its config" : "rebooting"));
    if (draining) {
      if (const Object* status = view.Peek(kConfigNode, "", node->name()))
        finding.QuoteDrain(status->As<MachineConfigNode>().drain_error());
      finding.Hint(DrainHint(view, node->name(), kConfigNode, ""));
    }
    return v1::Machine::UPDATING;
  }
  if (const Object* machine = MachineOf(view, node);
      machine != nullptr && (*machine)->deleting_since() != 0 && payload.cordoned()) {
    report(codes::kMachineDeleting, "being drained, because its Machine is being deleted")
        .Since(TimeIfKnown((*machine)->deleting_since()))
        .QuoteDrain(DrainErrorOf(view, *machine))
        .Hint(KubectlCommand("describe", machine->record()));
    return v1::Machine::DRAINING;
  }
  if (node->deleting_since() != 0) {
    report(codes::kMachineDeleting, "being deleted").Since(TimeIfKnown(node->deleting_since()));
    return v1::Machine::DELETING;
  }
  // Each of these states makes the pool report Updating, and counts against its maxUnavailable.
  if (!payload.ready()) {
    report(codes::kNodeNotReady, "not ready")
        .Since(TimeIfKnown(payload.since()))
        .Quote(payload.message())
        .Hint(describe);
  } else if (!payload.troubles().empty()) {
    report(codes::kMachineUnhealthy, "reporting " + payload.troubles(0)).Hint(describe);
  } else if (payload.cordoned()) {
    report(codes::kNodeCordoned,
           "cordoned, which " + ShortName(pool.record()) + " counts as unavailable")
        .SetState(v1::PROGRESSING)
        .Hint(KubectlCommand("uncordon", node.record()));
  } else {
    return nodes::CheckUsable(node.record(), node, findings);
  }
  return v1::Machine::UNHEALTHY;
}

// Returns when the Node reached its stage, if anything shows that.
std::optional<absl::Time> StageSince(const Object& node, v1::Machine::Stage stage,
                                     const ConfigPool& pool) {
  const auto& payload = node.As<nodes::Node>();
  if (stage == v1::Machine::READY || !payload.ready()) return TimeIfKnown(payload.since());
  // The Ready condition does not show when an update began, but a cordon or a failure does.
  const Fault* degraded = FindFault(pool.faults(), "NodeDegraded");
  return TimeIfKnown(
      std::max(payload.cordoned_since(), degraded != nullptr ? degraded->since() : 0));
}

// `awaits_release` means that the pool's target is itself outdated.
void InspectNode(View& view, const Object& node, const Object& pool, bool awaits_release,
                 Findings& findings) {
  const v1::Machine::Stage stage = CheckNode(view, node, pool, findings);
  const bool on_target = IsOnTarget(node, pool);
  if (!on_target && AnnotationOf(node.record(), kCurrentConfig).empty()) {
    // The daemon annotates a new Node a few seconds after it has registered.
    findings
        .AddAboutMachine(codes::kMachinesOutdated, node.record(),
                         "not yet known to be on " + pool.As<ConfigPool>().target())
        .MarkResize();
  } else if (!on_target) {
    findings.AddAboutMachine(codes::kMachinesOutdated, node.record(),
                             "not yet on " + pool.As<ConfigPool>().target());
  }
  const bool up_to_date = on_target && !awaits_release &&
                          !nodes::CheckMarkedForReplacement(node.record(), &node, findings);
  findings.CountMachine({.record = &node.record(),
                         .pool = pool->name(),
                         .stage = stage,
                         .since = StageSince(node, stage, pool.As<ConfigPool>()),
                         .up_to_date = up_to_date,
                         .version = KubeletVersionOf(node),
                         .node = node->name(),
                         .zone = nodes::ZoneOf(node.record()),
                         .size = nodes::InstanceTypeOf(node.record()),
                         .node_object = &node});
}

// Nodes that belong to a MachineSet or the ControlPlaneMachineSet are counted in that set's shares.
std::vector<v1::Share> SharesOfNodesWithoutASet(View& view, const View::Objects& members,
                                                const Findings& findings) {
  const bool has_control_plane = !view.PeekAt(keys::OfKind(kControlPlane)).empty();
  std::map<absl::string_view, v1::Share> by_zone;
  for (size_t i = 0; i < members.size(); ++i) {
    const Object* machine = MachineOf(view, *members[i]);
    if (machine != nullptr &&
        ((*machine)->has_owner() || (has_control_plane && findings.role == "control-plane")))
      continue;
    v1::Share& share = by_zone[findings.machines[i].zone];
    share.set_zone(std::string(findings.machines[i].zone));
    share.set_desired(share.desired() + 1);
    share.set_ready(share.ready() + (members[i]->As<nodes::Node>().ready() ? 1 : 0));
  }
  std::vector<v1::Share> shares;
  shares.reserve(by_zone.size());
  for (auto& [zone, share] : by_zone) shares.push_back(std::move(share));
  return shares;
}

// An upgrade reaches the pools last. Until then they look finished, on a config that the previous
// release rendered. Returns whether that is so.
bool CheckRelease(View& view, const Object& object, Findings& findings) {
  const Object* cluster =
      view.IsAvailable(kClusterVersion, "") ? view.Find(kClusterVersion, "", "version") : nullptr;
  if (cluster == nullptr) return false;
  const auto& upgrade = cluster->As<ClusterVersion>();
  if (upgrade.finished() || upgrade.completed().empty() || upgrade.version().empty()) return false;
  const Object* target = view.Find(kMachineConfig, "", object.As<ConfigPool>().target());
  const std::string release = target != nullptr ? target->As<MachineConfig>().release() : "";
  if (release == upgrade.version()) return false;
  const std::string upgrading = "the cluster is upgrading to " + upgrade.version();
  if (release.empty()) {
    findings
        .Add(codes::kEvidenceLimited,
             absl::StrCat(upgrading, ", and nothing shows whether that has reached ",
                          ShortName(object.record())))
        .Hint(target == nullptr ? "add the rendered MachineConfigs to the input"
                                : "upgrade the collector");
    return false;
  }
  findings.timing.waits_for = cluster;
  findings
      .Add(codes::kClusterUpgrading,
           absl::StrCat(upgrading, ", and ", ShortName(object.record()),
                        " is waiting its turn on a config from ", release))
      .About(object.record())
      .Hint("oc adm upgrade");
  return true;
}

void CheckNodesInTwoPools(View& view, const Object& object, const Membership& membership,
                          Findings& findings) {
  const auto is_contested = [&](const Object& node) {
    const View::Objects pools = membership.CustomPoolsOf(node);
    return pools.size() > 1 && absl::c_linear_search(pools, &object);
  };
  for (const Object* node : view.Where(nodes::kNode, "", is_contested)) {
    findings
        .Add(codes::kNodeInTwoPools,
             ShortName(node->record()) + " is selected by two custom pools, so neither updates it")
        .About(node->record())
        .Hint("remove one of the role labels: " + KubectlCommand("edit", node->record()));
  }
}

// RenderDegraded stays True for a while after its cause is fixed, so any sign of a fix gives the
// renderer more time.
bool MayBeRecovering(View& view, const Object& object, const Fault& fault, Findings& findings) {
  Memory pool_state;
  if (!pool_state.ParseFromString(findings.provider_state.value_or(""))) pool_state.Clear();
  const absl::Time due =
      absl::FromUnixSeconds(std::max(fault.since(), pool_state.edited_at())) + kRenderGracePeriod;
  if (view.now() < due) findings.RecheckAt(due);
  return view.now() < due || findings.Has(codes::kMachineUpdating) ||
         (object.As<ConfigPool>().observed_generation() < object->generation());
}

void CheckFaults(View& view, const Object& object, Findings& findings) {
  const auto& faults = object.As<ConfigPool>().faults();
  for (const Fault& fault : faults) {
    // Degraded only summarizes the other conditions, and NodeDegraded repeats what the Nodes
    // report.
    if ((fault.type() == "Degraded" && faults.size() > 1) ||
        (fault.type() == "NodeDegraded" && findings.Has(codes::kNodeDegraded)))
      continue;
    if (fault.type() == "NodeDegraded" && !findings.machines.empty()) {
      findings
          .Add(codes::kStatusDisagrees,
               ShortName(object.record()) + " still reports a degraded Node, although none is")
          .About(object.record())
          .Hint(KubectlCommand("describe", object.record()))
          .AsFallback();
      continue;
    }
    const bool is_render_fault = fault.type() == "RenderDegraded";
    Finding& finding =
        findings.Add(is_render_fault ? codes::kConfigFailed : codes::kProviderError,
                     ShortName(object.record()) +
                         (is_render_fault ? " cannot render its config" : " is degraded"));
    finding.About(object.record())
        .Since(TimeIfKnown(fault.since()))
        .Quote(QuoteFault(fault))
        .Hint(KubectlCommand("describe", object.record()));
    if (is_render_fault && MayBeRecovering(view, object, fault, findings))
      finding.SetState(v1::PROGRESSING);
  }
}

void CheckStatus(const Object& object, Findings& findings) {
  const auto& pool = object.As<ConfigPool>();
  const int nodes = findings.counts.total();
  const bool counters_match = pool.machines() == nodes && pool.updated() == nodes &&
                              pool.ready() == nodes && pool.unavailable() == 0;
  if (counters_match && pool.says_updated() && !pool.says_updating() &&
      pool.reached() == pool.target())
    return;
  const std::string name = ShortName(object.record());
  std::string summary = absl::StrCat(name, " has ", Pluralize(nodes, "Node"),
                                     ", and its status counts ", pool.machines(), " in all, ",
                                     pool.updated(), " updated, ", pool.ready(), " ready");
  if (counters_match)
    summary =
        name + (pool.says_updated() ? " reports Updating, as it does while its OS image is built"
                                    : " does not report the Updated condition");
  if (pool.reached() != pool.target())
    summary = absl::StrCat(name, " has not reached ", pool.target());
  Finding& finding = ExplainedByMachines(findings.Add(codes::kStatusDisagrees, summary));
  finding.EffectOf(codes::kNodeCordoned)
      .EffectOf(codes::kNodeDegraded)
      .About(object.record())
      .Hint(KubectlCommand("describe", object.record()));
}

void CheckLag(View& view, const Object& object, Findings& findings) {
  if (findings.role == "control-plane") return;
  for (const Object* node : view.PeekAt(keys::OfKind(nodes::kNode))) {
    std::string& oldest = findings.versions.control_plane;
    if (nodes::RoleOf(node->record()) == "control-plane" &&
        (oldest.empty() || OlderVersion(KubeletVersionOf(*node), oldest)))
      oldest = std::string(KubeletVersionOf(*node));
  }
  ObserveLag(view, object, {.max_skew = kMaxSkew}, findings);
  if (!findings.lag) return;
  if (object.As<ConfigPool>().paused()) {
    findings.lag->set_cause("it is paused");
  } else if (findings.Has(codes::kConfigFailed) || findings.counts.failed() > 0) {
    findings.lag->set_cause("it is degraded");
  } else {
    findings.lag->set_cause(findings.counts.outdated() > 0 ? "updating"
                                                           : "waiting for its new config");
  }
}

void CheckPause(const Object& object, Findings& findings) {
  const auto& pool = object.As<ConfigPool>();
  if (!pool.paused()) return;
  const std::string unpause =
      KubectlCommand("patch", object.record()) + R"( --type merge -p '{"spec":{"paused":false}}')";
  // A pause stops neither rendering nor a Node update that has already started.
  const bool in_flight = absl::c_any_of(
      findings.machines, [](const MachineFinding& m) { return m.stage == v1::Machine::UPDATING; });
  const bool blocks =
      !in_flight && (findings.counts.outdated() > 0 || pool.reached() != pool.target());
  findings.Add(codes::kPaused, ShortName(object.record()) + " is paused")
      .About(object.record())
      .Hint(unpause)
      .set_blocks(blocks);
  if (findings.lag) findings.lag->set_hint(unpause);
}

}  // namespace

Findings JudgeConfigPool(View& view, const Object& object) {
  const auto& pool = object.As<ConfigPool>();
  const v1::Record& record = object.record();
  Findings findings;
  findings.role = CanonicalRole(record.name());
  findings.timing.spec_revision = record.generation();
  findings.timing.stall_after = kStallAfter;
  ReportDeletion(record, findings);
  CheckConfigs(view, object, findings);
  if (pool.observed_generation() < record.generation() || pool.target().empty())
    ReportGenerationNotObserved(record, pool.observed_generation(), findings);

  const Membership membership(
      view.Where(kConfigPool, "", [](const Object& other) { return other->problem().empty(); }));
  const View::Objects members = view.Where(
      nodes::kNode, "", [&](const Object& node) { return membership.PoolOf(node) == &object; });
  const bool awaits_release =
      (!members.empty() || pool.machines() > 0) && CheckRelease(view, object, findings);
  for (const Object* node : members) InspectNode(view, *node, object, awaits_release, findings);
  CheckNodesInTwoPools(view, object, membership, findings);
  findings.capacity.shares = SharesOfNodesWithoutASet(view, members, findings);
  const bool lacks_nodes = view.IsOmitted(nodes::kNode) && pool.machines() > 0;
  findings.has_unseen_nodes = lacks_nodes;
  if (lacks_nodes) {
    findings.counts.set_total(pool.machines());
    findings.counts.set_up_to_date(pool.updated());
    findings.counts.set_outdated(pool.machines() - pool.updated());
    findings.counts.set_up_to_date_and_ready(pool.ready());
  }
  findings.counts.set_desired(findings.counts.total());

  CheckFaults(view, object, findings);
  CheckStatus(object, findings);
  CheckLag(view, object, findings);
  CheckPause(object, findings);
  findings.DowngradeUnusedHolds();
  if (lacks_nodes)
    ReportMissingFromFile(record, nodes::kNode, "kubectl get mcp,mc,nodes -o yaml", findings);
  return findings;
}

}  // namespace rollcall::openshift
