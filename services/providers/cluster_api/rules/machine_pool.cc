// The rule for MachinePools. The cloud performs their rollouts, and their v1beta2-style counters
// only copy the desired size. So the rule relies on the v1beta1-style ready counter, the Nodes that
// were found, and their versions.

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"
#include "services/providers/common/node.h"

namespace rollcall::cluster_api {
namespace {

// A cloud-managed pool accepts a minor version and chooses the patch itself. It never downgrades,
// so a later patch is not outdated.
bool IsOutdatedVersion(const Pool& pool, const std::string& version) {
  const std::string& desired_version = pool.template_().version();
  if (version.empty() || desired_version.empty() || SameVersion(version, desired_version))
    return false;
  const auto actual = Version::Parse(version);
  auto minor = Version::Parse(desired_version);
  if (!actual || !minor || !absl::StrContains(pool.template_().infrastructure(), "Managed"))
    return true;
  minor->numbers.resize(std::min<size_t>(2, minor->numbers.size()));
  minor->suffix.clear();
  return OlderVersion(version, desired_version) || std::is_neq(Compare(*actual, *minor));
}

// Returns how many of `count` nodes on `version` are outdated.
int CheckVersion(PoolContext& context, const std::string& version, int count) {
  context.findings.versions.reported.push_back(version);
  if (!IsOutdatedVersion(context.pool, version)) return 0;
  context.findings
      .Add(codes::kMachinesOutdated, absl::StrCat(context.name(), " still has nodes on ", version))
      .About(context.record());
  return count;
}

// Checks the pool's Nodes, and returns how many are outdated.
int CheckNodes(PoolContext& context) {
  const auto& provider_ids = context.pool.provider_ids();
  if (!nodes::AreNodesAvailable(context.view)) return 0;
  int outdated = 0;
  for (const std::string& id : provider_ids) {
    const Object* node = context.view.FindBySecondaryKey(nodes::kNode, id);
    if (node == nullptr) continue;
    context.findings.other_nodes.push_back(node);
    const auto& state = node->As<nodes::Node>();
    outdated += CheckVersion(context, state.kubelet_version(), 1);
    if (nodes::CheckMarkedForReplacement(node->record(), node, context.findings) &&
        !IsOutdatedVersion(context.pool, state.kubelet_version()))
      ++outdated;
    if (state.ready()) {
      nodes::CheckUsable(node->record(), *node, context.findings);
      continue;
    }
    context.findings
        .Add(codes::kNodeNotReady, absl::StrCat(context.name(), " has Nodes that are not ready"))
        .About(node->record())
        .Since(TimeIfKnown(state.since()))
        .Quote(absl::StrCat((*node)->name(), ": ", state.message()))
        .Hint(KubectlCommand("describe", node->record()));
  }
  return outdated;
}

void CheckStatus(PoolContext& context, int ready) {
  const Pool& pool = context.pool;
  Findings& findings = context.findings;
  const auto not_ready = [&]() -> Finding& {
    return findings
        .Add(codes::kInfrastructureNotReady,
             absl::StrCat("the infrastructure of ", context.name(), " is not ready"))
        .About(context.record())
        .Hint(KubectlCommand("describe", context.record()));
  };
  if (!pool.initialized()) not_ready();
  for (const Fault& fault : pool.faults()) {
    const bool about_size = fault.type() == "ReplicasReady" || fault.type() == "Ready";
    if (!about_size) not_ready().Since(TimeIfKnown(fault.since())).Quote(QuoteFault(fault));
  }

  const int max_count = std::max({pool.replicas(), pool.node_refs(), ready});
  const bool wrong_size = max_count > pool.desired() || pool.replicas() != pool.desired();
  if (wrong_size || ready < pool.desired()) {
    Finding& finding =
        findings.Add(max_count > pool.desired() ? codes::kMachinesSurplus : codes::kMachinesMissing,
                     absl::StrCat(context.name(), " wants ", Pluralize(pool.desired(), "node"),
                                  ", and has ", max_count, ", of which ", ready, " ready"));
    finding.About(context.record()).Hint(KubectlCommand("describe", context.record())).AsFallback();
    if (!findings.machines.empty()) ExplainedByMachines(finding);
    if (!wrong_size && pool.node_refs() == pool.desired()) finding.EffectOf(codes::kNodeNotReady);
  } else if (!pool.faults().empty() && pool.desired() > 0) {
    ExplainedByMachines(findings.Add(codes::kStatusDisagrees,
                                     absl::StrCat(context.name(), " says it is not ready")))
        .EffectOf(codes::kInfrastructureNotReady)
        .About(context.record())
        .Quote(QuoteFault(pool.faults(0)));
  }
}

}  // namespace

void InspectMachinePool(PoolContext& context) {
  const Pool& pool = context.pool;
  Findings& findings = context.findings;
  const int ready = pool.has_old_counters()
                        ? std::min(pool.old_counters().ready(), pool.node_refs())
                        : pool.node_refs();
  int outdated = 0;
  for (const Pool::VersionCount& reported : pool.versions()) {
    outdated += CheckVersion(context, reported.version(), reported.replicas());
  }

  // Only some infrastructure providers create Machines for a MachinePool.
  std::vector<Member> members;
  for (const Object* machine : context.view.OwnedBy(kMachine, context.object)) {
    const std::string& version = VersionOf(machine->As<Machine>());
    members.push_back({machine, IsOutdatedVersion(pool, version) ? version : ""});
  }
  if (members.empty()) {
    outdated = std::max(outdated, CheckNodes(context));
    findings.has_unseen_nodes = std::ssize(findings.other_nodes) < pool.node_refs();
    findings.counts.set_total(pool.replicas());
    findings.counts.set_ready(ready);
    findings.counts.set_outdated(outdated);
    findings.counts.set_up_to_date(std::max(0, pool.replicas() - outdated));
    findings.counts.set_up_to_date_and_ready(std::max(0, ready - outdated));
  } else {
    InspectMachines(context.view, members, context.record().name(), findings);
    CheckSize(context, nullptr);
  }
  CheckStatus(context, ready);

  const bool versions_seen = !members.empty() || !findings.versions.reported.empty();
  if (!versions_seen) findings.counts.set_unverified(findings.counts.up_to_date());
  findings
      .Add(codes::kEvidenceLimited,
           absl::StrCat(context.name(), " does not show a change of ",
                        versions_seen ? "" : "version, ", "image or bootstrap data",
                        versions_seen ? "" : ", or a Node that fails after joining"))
      .About(context.record());
}

}  // namespace rollcall::cluster_api
