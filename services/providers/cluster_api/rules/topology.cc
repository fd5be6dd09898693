// The checks for managed topologies (ClusterClass). The user edits the Cluster, and each pool looks
// finished until the topology controller applies the change to it.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"

namespace rollcall::cluster_api {
namespace {

using Entries = google::protobuf::RepeatedPtrField<Cluster::Entry>;

const Entries& EntriesFor(const Cluster::Topology& topology, Kind kind) {
  return kind == kMachinePool ? topology.machine_pools() : topology.deployments();
}

// The name of the pool's entry in the topology, which is not the pool's own name.
const std::string* EntryNameOf(const v1::Record& pool) {
  if (KindOf(pool) == kMachinePool) return FindLabel(pool, "topology.cluster.x-k8s.io/pool-name");
  if (KindOf(pool) != kMachineDeployment) return nullptr;
  return FindLabel(pool, "topology.cluster.x-k8s.io/deployment-name");
}

// Describes the annotation that defers the entry's upgrade. Empty if there is none.
std::string DeferringAnnotation(const Entries& entries, const Cluster::Entry& entry) {
  if (entry.deferred()) return absl::StrCat("defer-upgrade on entry ", entry.name());
  for (const Cluster::Entry& earlier : entries) {
    if (earlier.holds_sequence())
      return absl::StrCat("hold-upgrade-sequence on entry ", earlier.name());
    if (&earlier == &entry) break;
  }
  return "";
}

Finding& ReportPending(const Object& cluster, std::string summary, Findings& findings) {
  // The paused annotation stops the topology controller, but not the pools' controllers.
  if (cluster.As<Cluster>().paused()) ReportPauseAnnotation(cluster.record(), findings);
  return findings.Add(codes::kTopologyPending, std::move(summary))
      .About(cluster.record())
      .Hint(KubectlCommand("describe", cluster.record()));
}

Memory MemoryOf(View& view, const Object& cluster) {
  Memory memory;
  if (!memory.ParseFromString(view.PoolStateOf(cluster).provider())) memory.Clear();
  return memory;
}

// Whether the topology controller has acted on the Cluster's current spec.
bool IsObserved(View& view, const Object& cluster) {
  const auto& state = cluster.As<Cluster>();
  const Cluster::Topology& topology = state.topology();
  // A paused controller still writes its condition at the new generation, with the reason Paused.
  const Fault* fault = FindFault(state.faults(), "TopologyReconciled");
  const bool says_paused = fault != nullptr && absl::StrContains(fault->reason(), "Paused");
  if (says_paused && !state.paused() && !state.all_paused()) return false;
  const int64_t observed = topology.has_observed_generation() && !says_paused
                               ? topology.observed_generation()
                               : state.observed_generation();
  if (observed >= cluster->generation()) return true;
  if (!state.all_paused()) return false;
  // One write can both pause and edit, so only history shows that a pause changed nothing else. A
  // collector of release 0.1.0 sends no hash.
  if (!topology.has_hash()) return observed >= ObservableGeneration(cluster);
  const Memory memory = MemoryOf(view, cluster);
  return memory.has_applied_topology() && memory.applied_topology() == topology.hash();
}

// A MachinePool's own status may not show its upgrade, but the topology controller reads its Nodes.
void CheckMachinePoolUpgrade(PoolContext& context) {
  const Fault* fault = FindFault(context.cluster->As<Cluster>().faults(), "TopologyReconciled");
  if (fault == nullptr || KindOf(context.record()) != kMachinePool) return;
  for (const absl::string_view line : absl::StrSplit(fault->message(), '\n')) {
    if (!absl::StrContains(line, "MachinePool") || !absl::StrContains(line, " upgrading")) continue;
    // The controller cuts the list of names after three.
    if (!absl::StrContains(line, " more)") &&
        !absl::c_linear_search(absl::StrSplit(line, absl::ByAnyChar(" ,")),
                               context.record().name()))
      continue;
    v1::Counts& counts = context.findings.counts;
    counts.set_up_to_date_and_ready(
        std::max(0, counts.up_to_date_and_ready() - counts.unverified()));
    context.findings
        .Add(codes::kMachinesOutdated,
             absl::StrCat(ShortName(context.cluster->record()), " reports that ", context.name(),
                          " is upgrading"))
        .About(context.record())
        .Quote(line);
  }
}

void CheckVersion(PoolContext& context, const std::string& deferred_by) {
  const Object& cluster = *context.cluster;
  const Cluster::Topology& topology = cluster.As<Cluster>().topology();
  const std::string& version = context.pool.template_().version();
  if (version.empty() || SameSpecVersion(version, topology.version())) return;

  Findings& findings = context.findings;
  const std::string mismatch =
      absl::StrCat(ShortName(cluster.record()), " wants ", topology.version(), ", and ",
                   context.name(), " is on ", version);
  // A before-upgrade hook only blocks an upgrade that has not reached the control plane.
  const bool held_by_hook = !topology.upgrade_hooks().empty() &&
                            (context.record().group() != kGroup ||
                             !SameVersion(findings.versions.control_plane, topology.version()));
  const std::string annotation = held_by_hook ? topology.upgrade_hooks(0) : deferred_by;
  findings.versions.desired = {topology.version()};
  if (annotation.empty()) {
    if (!findings.Blocked()) findings.timing.waits_for = &cluster;
    CheckLifecycleHooks(cluster, findings);
    ReportPending(cluster, absl::StrCat(mismatch, ", waiting its turn"), findings)
        .About(context.record());
    return;
  }
  findings
      .Add(held_by_hook ? codes::kUpgradeHeld : codes::kUpgradeDeferred,
           absl::StrCat(mismatch, ", held by the annotation ", annotation))
      .About(context.record())
      .About(cluster.record())
      .Hint(absl::StrCat("remove the annotation: ", KubectlCommand("edit", cluster.record())));
}

}  // namespace

void CheckLifecycleHooks(const Object& cluster, Findings& findings) {
  const Fault* fault = FindFault(cluster.As<Cluster>().faults(), "TopologyReconciled");
  if (fault == nullptr) return;
  for (const absl::string_view line : absl::StrSplit(fault->message(), '\n')) {
    if (!absl::StrContains(line, "hooks are blocking") &&
        !absl::StrContains(line, "\" is blocking"))
      continue;
    findings
        .Add(codes::kHookBlocking, "a lifecycle hook is blocking " + ShortName(cluster.record()))
        .About(cluster.record())
        .Quote(line)
        .Hint("read the log of the Runtime Extension that implements the hook");
  }
}

void RememberAppliedTopology(View& view, const Object& cluster, Findings& findings) {
  const auto& state = cluster.As<Cluster>();
  if (!state.topology().has_hash() || state.paused() || state.all_paused() ||
      !IsObserved(view, cluster))
    return;
  Memory memory;
  if (FindFault(state.faults(), "TopologyReconciled") == nullptr)
    memory.set_applied_topology(state.topology().hash());
  findings.provider_state = memory.SerializeAsString();
}

void CheckTopologyIsApplied(View& view, const Object& cluster, bool include_upgrades,
                            Findings& findings) {
  const auto& state = cluster.As<Cluster>();
  if (!state.has_topology()) return;
  const std::string name = ShortName(cluster.record());
  if (!IsObserved(view, cluster)) {
    findings.timing.awaiting_controller = true;
    ReportPending(
        cluster,
        absl::StrCat("the last edit of ", name, state.all_paused() ? " may not have" : " has not",
                     " reached its pools"),
        findings);
    return;
  }
  const Fault* fault = FindFault(state.faults(), "TopologyReconciled");
  if (fault == nullptr || absl::StrContains(fault->reason(), "Paused")) return;
  const bool broken = absl::EndsWith(fault->reason(), "ReconcileFailed") ||
                      fault->reason() == "ClusterClassNotReconciled";
  if (!broken && !include_upgrades) return;
  ReportPending(cluster,
                absl::StrCat("the topology of ", name,
                             broken ? " cannot be applied" : " is not fully applied"),
                findings)
      .Since(TimeIfKnown(fault->since()))
      .Quote(QuoteFault(*fault));
}

void CheckTopologyOfPool(PoolContext& context) {
  const Object& cluster = *context.cluster;
  const auto& state = cluster.As<Cluster>();
  if (!state.has_topology()) return;
  Findings& findings = context.findings;

  std::optional<int> replicas;
  std::string deferred_by;
  if (const std::string* name = EntryNameOf(context.record())) {
    const Entries& entries = EntriesFor(state.topology(), KindOf(context.record()));
    const auto entry =
        absl::c_find_if(entries, [name](const auto& e) { return e.name() == *name; });
    if (entry == entries.end()) {
      ReportPending(
          cluster,
          absl::StrCat(context.name(), " is no longer in the topology, and will be deleted"),
          findings)
          .About(context.record());
      return;
    }
    if (entry->has_replicas()) replicas = entry->replicas();
    deferred_by = DeferringAnnotation(entries, *entry);
  } else if (context.record().group() != kGroup) {
    if (state.topology().has_control_plane_replicas())
      replicas = state.topology().control_plane_replicas();
  } else {
    return;  // The pool is not managed by the topology.
  }

  CheckVersion(context, deferred_by);
  if (replicas && *replicas != context.pool.desired()) {
    ReportPending(
        cluster,
        absl::StrCat(ShortName(cluster.record()), " wants ", Pluralize(*replicas, "machine"),
                     " in ", context.name(), ", which asks for ", context.pool.desired()),
        findings)
        .About(context.record());
  }
  CheckMachinePoolUpgrade(context);
  CheckTopologyIsApplied(context.view, cluster, /*include_upgrades=*/false, findings);
}

void CheckBeforeRollout(PoolContext& context) {
  const Object& cluster = *context.cluster;
  const Cluster::Topology& topology = cluster.As<Cluster>().topology();
  const auto report = [&](const Code& code, const v1::Record& held, const std::string& annotation) {
    context.findings
        .AddToPreflight(code, absl::StrCat("an upgrade of ", ShortName(held),
                                           " would be held by the annotation ", annotation))
        .About(held)
        .About(cluster.record())
        .Hint("remove the annotation: " + KubectlCommand("edit", cluster.record()));
  };

  if (context.record().group() != kGroup) {
    for (const std::string& hook : topology.upgrade_hooks())
      report(codes::kUpgradeHeld, cluster.record(), hook);
    for (const Object* machine :
         context.view.InCluster(kMachine, cluster->namespace_(), cluster->name()))
      context.findings.versions.elsewhere.push_back(VersionOf(machine->As<Machine>()));
  }
  const std::string* name = EntryNameOf(context.record());
  const Entries& entries = EntriesFor(topology, KindOf(context.record()));
  for (const Cluster::Entry& entry : entries) {
    if (name == nullptr || entry.name() != *name) continue;
    if (const std::string annotation = DeferringAnnotation(entries, entry); !annotation.empty())
      report(codes::kUpgradeDeferred, context.record(), annotation);
  }
}

void CheckTopologyOfCluster(View& view, const Object& cluster, const View::Objects& workers,
                            Findings& findings) {
  const auto& state = cluster.As<Cluster>();
  if (!state.has_topology()) return;
  for (const Kind kind : {kMachineDeployment, kMachinePool}) {
    for (const Cluster::Entry& entry : EntriesFor(state.topology(), kind)) {
      const bool exists = absl::c_any_of(workers, [&](const Object* pool) {
        const std::string* name = EntryNameOf(pool->record());
        return KindOf(pool->record()) == kind && name != nullptr && *name == entry.name();
      });
      if (exists) continue;
      const bool missing_from_file = view.IsOmitted(kind);
      findings
          .Add(missing_from_file ? codes::kMissingFromFile : codes::kPoolMissing,
               absl::StrCat("the ", kind.name, " for topology entry ", entry.name(),
                            missing_from_file ? " is not in the file" : " does not exist yet"))
          .About(cluster.record())
          .Hint(missing_from_file ? KubectlGetCommand(cluster.record(), kind)
                                  : KubectlCommand("describe", cluster.record()));
    }
  }
}

int64_t ObservableGeneration(const Object& cluster) {
  return cluster->generation() - (cluster.As<Cluster>().all_paused() ? 1 : 0);
}

}  // namespace rollcall::cluster_api
