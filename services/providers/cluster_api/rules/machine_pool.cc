// The rule for MachinePools. The cloud does their rollouts, and their new counters are copies of
// what was asked for, so the evidence is the old counter, the Nodes found and their versions.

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

// A cloud's managed pool takes a minor version and picks the patch itself, never to go back.
bool IsBehind(const Pool& pool, const std::string& version) {
  const std::string& wanted = pool.template_().version();
  if (version.empty() || wanted.empty() || SameVersion(version, wanted)) return false;
  const auto have = Version::Parse(version);
  auto minor = Version::Parse(wanted);
  if (!have || !minor || !absl::StrContains(pool.template_().infrastructure(), "Managed"))
    return true;
  minor->numbers.resize(std::min<size_t>(2, minor->numbers.size()));
  minor->suffix.clear();
  return OlderVersion(version, wanted) || std::is_neq(Compare(*have, *minor));
}

// Returns how many of `count` nodes on `version` are outdated.
int CheckVersion(Inspection& inspection, const std::string& version, int count) {
  inspection.findings.reported_versions.push_back(version);
  if (!IsBehind(inspection.pool, version)) return 0;
  inspection.findings
      .Add(codes::kMachinesOutdated,
           absl::StrCat(inspection.name(), " still has nodes on ", version))
      .About(inspection.record());
  return count;
}

// Returns how many are outdated.
int CheckNodes(Inspection& inspection) {
  if (!inspection.view.Offers(nodes::kNode, "")) return 0;
  int outdated = 0;
  for (const std::string& id : inspection.pool.provider_ids()) {
    const Object* node = inspection.view.FindByAlias(nodes::kNode, id);
    if (node == nullptr) continue;
    const auto& state = node->As<nodes::Node>();
    outdated += CheckVersion(inspection, state.kubelet_version(), 1);
    if (state.ready()) continue;
    inspection.findings
        .Add(codes::kNodeNotReady, absl::StrCat(inspection.name(), " has Nodes that are not ready"))
        .About(node->record())
        .Since(TimeIfKnown(state.since()))
        .Quote(absl::StrCat((*node)->name(), ": ", state.message()))
        .Hint(KubectlCommand("describe", node->record()));
  }
  return outdated;
}

void CheckStatus(Inspection& inspection, int ready) {
  const Pool& pool = inspection.pool;
  Findings& findings = inspection.findings;
  const auto not_ready = [&]() -> Finding& {
    return findings
        .Add(codes::kInfrastructureNotReady,
             absl::StrCat("the infrastructure of ", inspection.name(), " is not ready"))
        .About(inspection.record())
        .Hint(KubectlCommand("describe", inspection.record()));
  };
  if (!pool.initialized()) not_ready();
  for (const Fault& fault : pool.faults()) {
    const bool about_size = fault.type() == "ReplicasReady" || fault.type() == "Ready";
    if (!about_size) not_ready().Since(TimeIfKnown(fault.since())).Quote(QuoteFault(fault));
  }
  if (findings.Blocked()) return;

  const int most = std::max({pool.replicas(), pool.node_refs(), ready});
  if (most > pool.desired() || ready < pool.desired() || pool.replicas() != pool.desired()) {
    findings
        .Add(most > pool.desired() ? codes::kMachinesSurplus : codes::kMachinesMissing,
             absl::StrCat(inspection.name(), " wants ", Count(pool.desired(), "node"), ", and has ",
                          most, ", of which ", ready, " ready"))
        .About(inspection.record())
        .Hint(KubectlCommand("describe", inspection.record()));
  } else if (!pool.faults().empty() && pool.desired() > 0) {
    findings.Add(codes::kStatusDisagrees, absl::StrCat(inspection.name(), " says it is not ready"))
        .About(inspection.record())
        .Quote(QuoteFault(pool.faults(0)));
  }
}

}  // namespace

void InspectMachinePool(Inspection& inspection) {
  const Pool& pool = inspection.pool;
  Findings& findings = inspection.findings;
  const int ready = pool.has_old_counters()
                        ? std::min(pool.old_counters().ready(), pool.node_refs())
                        : pool.node_refs();
  int outdated = 0;
  for (const Pool::VersionCount& reported : pool.versions()) {
    outdated += CheckVersion(inspection, reported.version(), reported.replicas());
  }

  // Only some providers make Machines for a pool.
  std::vector<Member> members;
  for (const Object* machine : inspection.view.OwnedBy(kMachine, inspection.object)) {
    const std::string& version = VersionOf(machine->As<Machine>());
    members.push_back({machine, IsBehind(pool, version) ? version : ""});
  }
  if (members.empty()) {
    outdated = std::max(outdated, CheckNodes(inspection));
    findings.counts.set_total(pool.replicas());
    findings.counts.set_ready(ready);
    findings.counts.set_outdated(outdated);
    findings.counts.set_up_to_date(std::max(0, pool.replicas() - outdated));
    findings.counts.set_up_to_date_and_ready(std::max(0, ready - outdated));
  } else {
    InspectMachines(inspection.view, members, inspection.record().name(), findings);
    CheckSize(inspection, nullptr);
  }
  CheckStatus(inspection, ready);

  const bool versions_seen = !members.empty() || !findings.reported_versions.empty();
  findings
      .Add(codes::kEvidenceLimited,
           absl::StrCat(inspection.name(), " does not show a change of ",
                        versions_seen ? "" : "version, ", "image or bootstrap data"))
      .About(inspection.record());
}

}  // namespace rollcall::cluster_api
