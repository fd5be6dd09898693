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

// A Node takes about 10 minutes, and far more on bare metal.
constexpr absl::Duration kStallAfter = absl::Minutes(30);
// Rendering also fails for a moment in the course of an upgrade.
constexpr absl::Duration kRenderPatience = absl::Minutes(2);
constexpr int kMaxSkew = 2;

// Without the commit that OpenShift adds, which has no order.
absl::string_view KubeletOf(const Object& node) {
  const absl::string_view version = node.As<nodes::Node>().kubelet_version();
  return version.substr(0, version.find('+'));
}

v1::Machine::Stage CheckNode(const Object& node, const Object& pool, Findings& findings) {
  const auto& state = node.As<nodes::Node>();
  const auto said = [&node](absl::string_view key) { return AnnotationOf(node.record(), key); };
  const auto report = [&](const Code& code, std::string condition) -> Finding& {
    return findings.AddAboutMachine(code, node.record(), std::move(condition));
  };
  const std::string describe = KubectlCommand("describe", node.record());
  if (said(kConfigState) == "Degraded" || said(kConfigState) == "Unreconcilable") {
    const bool for_good = said(kConfigState) == "Unreconcilable";
    report(codes::kNodeDegraded, for_good ? "unable to apply its config" : "degraded")
        .Quote(said(kConfigError))
        .Hint(describe)
        .SetState(for_good ? v1::STALLED : v1::PROGRESSING);
    return v1::Machine::FAILED;
  }
  if (said(kConfigState) == "Working" || said(kCurrentConfig) != said(kDesiredConfig) ||
      said(kCurrentImage) != said(kDesiredImage)) {
    const bool draining = said(kDesiredDrain) != said(kAppliedDrain) &&
                          absl::StartsWith(said(kDesiredDrain), "drain");
    report(codes::kMachineUpdating,
           draining ? "draining" : (state.ready() ? "applying its config" : "rebooting"))
        .Hint(draining ? "kubectl get pods -A --field-selector " +
                             ShellQuote("spec.nodeName=" + node->name())
                       : "");
    return v1::Machine::UPDATING;
  }
  // Each of these makes the pool say Updating, and uses up its maxUnavailable.
  if (!state.ready()) {
    report(codes::kNodeNotReady, "not ready")
        .Since(TimeIfKnown(state.since()))
        .Quote(state.message())
        .Hint(describe);
  } else if (!state.troubles().empty()) {
    report(codes::kMachineUnhealthy, "reporting " + state.troubles(0)).Hint(describe);
  } else if (state.cordoned()) {
    report(codes::kNodeCordoned,
           "cordoned, which " + ShortName(pool.record()) + " counts as unavailable")
        .SetState(v1::PROGRESSING)
        .Hint(KubectlCommand("uncordon", node.record()));
  } else {
    return v1::Machine::READY;
  }
  return v1::Machine::UNHEALTHY;
}

void InspectNode(const Object& node, const Object& pool, Findings& findings) {
  const v1::Machine::Stage stage = CheckNode(node, pool, findings);
  const bool up_to_date = IsOnTarget(node, pool);
  if (!up_to_date) {
    findings.AddAboutMachine(codes::kMachinesOutdated, node.record(),
                             "not yet on " + pool.As<ConfigPool>().target());
  }
  // A Node that has been ready for a month says nothing of when its update began.
  const auto& state = node.As<nodes::Node>();
  const bool dated = stage == v1::Machine::READY || !state.ready();
  findings.CountMachine({.record = &node.record(),
                         .pool = pool->name(),
                         .stage = stage,
                         .since = dated ? TimeIfKnown(state.since()) : std::nullopt,
                         .up_to_date = up_to_date,
                         .version = KubeletOf(node),
                         .node = node->name(),
                         .zone = nodes::ZoneOf(node.record()),
                         .size = nodes::SizeOf(node.record())});
}

// The MachineSets and the control plane count the rest.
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

void CheckFaults(View& view, const Object& object, Findings& findings) {
  const auto& faults = object.As<ConfigPool>().faults();
  for (const Fault& fault : faults) {
    // The first only sums up the others, and the Nodes say what the second does.
    if ((fault.type() == "Degraded" && faults.size() > 1) ||
        (fault.type() == "NodeDegraded" && findings.Has(codes::kNodeDegraded)))
      continue;
    const bool of_rendering = fault.type() == "RenderDegraded";
    Finding& finding = findings.Add(
        of_rendering ? codes::kConfigFailed : codes::kProviderError,
        ShortName(object.record()) + (of_rendering ? " cannot render its config" : " is degraded"));
    finding.About(object.record())
        .Since(TimeIfKnown(fault.since()))
        .Quote(QuoteFault(fault))
        .Hint(KubectlCommand("describe", object.record()));
    if (const absl::Time due = absl::FromUnixSeconds(fault.since()) + kRenderPatience;
        of_rendering && view.now() < due) {
      finding.SetState(v1::PROGRESSING);
      findings.RecheckAt(due);
    }
  }
}

void CheckStatus(const Object& object, Findings& findings) {
  const auto& pool = object.As<ConfigPool>();
  const int nodes = findings.counts.total();
  const bool full = pool.machines() == nodes && pool.updated() == nodes && pool.ready() == nodes &&
                    pool.unavailable() == 0;
  if (findings.Blocked() || (full && pool.says_updated() && pool.reached() == pool.target()))
    return;
  const std::string name = ShortName(object.record());
  std::string summary = absl::StrCat(name, " has ", Pluralize(nodes, "Node"),
                                     ", and its status counts ", pool.machines(), " in all, ",
                                     pool.updated(), " updated, ", pool.ready(), " ready");
  if (full) summary = name + " does not say Updated";
  if (pool.reached() != pool.target())
    summary = absl::StrCat(name, " has not reached ", pool.target());
  findings.Add(codes::kStatusDisagrees, summary)
      .About(object.record())
      .Hint(KubectlCommand("describe", object.record()));
}

void CheckLag(View& view, const Object& object, Findings& findings) {
  if (findings.role == "control-plane") return;
  for (const Object* node : view.PeekAt(keys::OfKind(nodes::kNode))) {
    std::string& oldest = findings.control_plane_version;
    if (nodes::RoleOf(node->record()) == "control-plane" &&
        (oldest.empty() || OlderVersion(KubeletOf(*node), oldest)))
      oldest = std::string(KubeletOf(*node));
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
  // Rendering goes on, and so does a Node that has been told to update.
  const bool in_flight = absl::c_any_of(
      findings.machines, [](const MachineFinding& m) { return m.stage == v1::Machine::UPDATING; });
  const bool holds =
      !in_flight && (findings.counts.outdated() > 0 || pool.reached() != pool.target());
  findings.Add(codes::kPaused, ShortName(object.record()) + " is paused")
      .About(object.record())
      .Hint(unpause)
      .set_blocks(holds);
  if (findings.lag) findings.lag->set_hint(unpause);
}

}  // namespace

Findings JudgeConfigPool(View& view, const Object& object) {
  const auto& pool = object.As<ConfigPool>();
  const v1::Record& record = object.record();
  Findings findings;
  findings.role = RoleNamed(record.name());
  findings.edits = record.generation();
  findings.stall_after = kStallAfter;
  ReportDeletion(record, findings);
  CheckConfigs(view, object, findings);
  if (pool.observed_generation() < record.generation() || pool.target().empty())
    ReportUnobserved(record, pool.observed_generation(), findings);

  const Membership membership(
      view.Where(kConfigPool, "", [](const Object& other) { return other->problem().empty(); }));
  const View::Objects members = view.Where(
      nodes::kNode, "", [&](const Object& node) { return membership.PoolOf(node) == &object; });
  for (const Object* node : members) InspectNode(*node, object, findings);
  findings.shares = SharesOfNodesWithoutASet(view, members, findings);
  const bool lacks_nodes = view.MissingFromFile(nodes::kNode) && pool.machines() > 0;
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
