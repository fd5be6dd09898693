// The checks that every kind of pool shares.

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/cluster_api/rules/rules.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/reports.h"

namespace rollcall::cluster_api {
namespace {

std::string UnpauseCommand(const v1::Record& record) {
  return KubectlCommand("patch", record) + R"( --type merge -p '{"spec":{"paused":false}}')";
}

const Object* ClusterOf(View& view, const v1::Record& pool, Findings& findings) {
  const Object* cluster = view.IsAvailable(kCluster, pool.namespace_()) && !pool.cluster().empty()
                              ? view.Find(kCluster, pool.namespace_(), pool.cluster())
                              : nullptr;
  if (cluster == nullptr) {
    findings
        .Add(codes::kClusterNotSeen,
             absl::StrCat(
                 pool.cluster().empty() ? "the Cluster" : ShortName("cluster", pool.cluster()),
                 " is not visible to Rollcall, so a pause or a pending upgrade cannot be detected"))
        .About(pool);
  }
  return cluster;
}

// Returns the version that the cluster's control plane runs, or empty if it is unknown.
std::string ControlPlaneVersion(View& view, const Object& cluster) {
  const Cluster::Reference& reference = cluster.As<Cluster>().control_plane();
  const Kind kind{reference.group(), reference.kind()};
  const Object* control_plane = view.Peek(kind, cluster->namespace_(), reference.name());
  if (control_plane == nullptr || control_plane->record().group() == kGroup) return "";
  const auto& pool = control_plane->As<Pool>();
  if (!pool.versions().empty()) return pool.versions(0).version();
  std::string oldest;
  for (const Object* machine : view.PeekAt(keys::OwnedBy(kMachine, (*control_plane)->uid()))) {
    const std::string& version = VersionOf(machine->As<Machine>());
    if (oldest.empty() || OlderVersion(version, oldest)) oldest = version;
  }
  return oldest;
}

// Workers are upgraded only when their spec is edited, so a pool can be READY and still lag.
void CheckLag(PoolContext& context) {
  Findings& findings = context.findings;
  if (context.record().group() != kGroup || !IsPool(context.record())) return;
  const std::string& desired_version = context.pool.template_().version();
  const int max_skew = OlderVersion(desired_version, "1.25") ? 2 : 3;
  ObserveLag(context.view, context.object, {.pool_version = desired_version, .max_skew = max_skew},
             findings);
  if (!findings.lag) return;
  if (!OlderVersion(desired_version, findings.versions.control_plane)) {
    findings.lag->set_cause("its upgrade has been requested");
  } else if (findings.Has(codes::kUpgradeDeferred) || findings.Has(codes::kUpgradeHeld)) {
    findings.lag->set_cause("its upgrade is deferred");
  } else if (findings.Has(codes::kTopologyPending)) {
    findings.lag->set_cause("waiting its turn in the topology");
  } else {
    findings.lag->set_cause("its template asks for " + desired_version);
    findings.lag->set_hint(KubectlCommand("edit", context.record()));
  }
}

void CheckSpecIsObserved(PoolContext& context) {
  const Pool& pool = context.pool;
  if (const Fault* blocked = FindFault(pool.faults(), "ScalingUp");
      blocked != nullptr && KindOf(context.record()) == kMachineDeployment &&
      pool.observed_generation() < context.record().generation()) {
    context.findings.Add(codes::kProviderError, context.name() + " cannot create machines")
        .About(context.record())
        .Quote(QuoteFault(*blocked))
        .Hint("create the template that it names, or correct the reference");
  }
  // The contract lets other control planes omit observedGeneration and spec.replicas.
  const Kind kind = KindOf(context.record());
  const bool fields_required = kind.group == kGroup || IsWellKnownControlPlane(kind);
  if ((fields_required || pool.has_observed_generation()) &&
      pool.observed_generation() < context.record().generation()) {
    // A control plane whose template does not exist writes no status at all.
    const std::vector<std::string> reference =
        absl::StrSplit(pool.template_().infrastructure(), '/');
    ReportGenerationNotObserved(
        context.record(), pool.observed_generation(), context.findings,
        reference.size() == 3 ? ShortName(reference[1], reference[2]) + " exists" : "");
  }
  if (fields_required && !pool.has_desired()) {
    context.findings
        .Add(codes::kObjectUnreadable,
             absl::StrCat(context.name(), " has no spec.replicas, so its size is unknown"))
        .About(context.record())
        .Hint("use the object as the cluster returns it, not the manifest that was applied");
  }
}

}  // namespace

Findings JudgePool(View& view, const Object& object) {
  PoolContext context{.view = view, .object = object, .pool = object.As<Pool>()};
  const Pool& pool = context.pool;
  Findings& findings = context.findings;
  findings.counts.set_desired(pool.desired());
  findings.role = pool.role();
  findings.timing.spec_revision = object->generation();
  if (!pool.template_().zone().empty()) findings.capacity.zones = {pool.template_().zone()};
  if (!pool.template_().version().empty()) {
    findings.versions.desired.push_back(pool.template_().version());
  }
  if (!object->problem().empty()) return std::move(findings);
  context.cluster = ClusterOf(view, object.record(), findings);

  ReportDeletion(object.record(), findings);
  CheckSpecIsObserved(context);
  if (pool.has_failure()) ReportFailure(object.record(), pool.failure(), findings);
  if (const Kind kind = KindOf(object.record()); kind == kMachineDeployment) {
    InspectDeployment(context);
  } else if (kind == kMachineSet) {
    InspectSet(context);
  } else if (kind == kMachinePool) {
    InspectMachinePool(context);
  } else {
    InspectControlPlane(context);
  }

  if (pool.paused()) ReportPauseAnnotation(object.record(), findings);
  if (pool.rollout_paused()) {
    // spec.paused only stops machine replacement. Scaling continues.
    findings.Add(codes::kPaused, absl::StrCat("the rollout of ", context.name(), " is paused"))
        .About(object.record())
        .Hint(UnpauseCommand(object.record()))
        .set_blocks(findings.counts.outdated() > 0 || (findings.timing.awaiting_controller &&
                                                       findings.Has(codes::kMachineSetPending)));
  }
  if (context.cluster != nullptr) {
    findings.versions.control_plane = ControlPlaneVersion(view, *context.cluster);
    CheckTopologyOfPool(context);
    if (view.preflight()) CheckBeforeRollout(context);
    CheckClusterWide(*context.cluster, findings.counts.total() > 0, findings);
  }
  if (int max = 0;
      absl::SimpleAtoi(AnnotationOf(object.record(),
                                    "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"),
                       &max))
    CheckRoomToSurge(object.record(), pool.desired(), max, findings);
  CheckLag(context);
  ReportNotices(object.record(), pool.notices(), findings);
  findings.DowngradeUnusedHolds();
  return std::move(findings);
}

void CheckSize(PoolContext& context, const Pool* scaler) {
  const v1::Counts& counts = context.findings.counts;
  const int remaining = counts.total() - counts.deleting();
  const std::string summary = absl::StrCat(context.name(), " has ", Pluralize(remaining, "machine"),
                                           " and wants ", counts.desired());
  const Fault* scale_up_fault = nullptr;
  for (const absl::string_view type : {"MachinesCreated", "ScalingUp"}) {
    const Fault* fault = scaler != nullptr ? FindFault(scaler->faults(), type) : nullptr;
    const bool blocked = fault != nullptr && (type == "MachinesCreated" ||
                                              absl::StrContains(fault->message(), "blocked"));
    if (blocked && scale_up_fault == nullptr) scale_up_fault = fault;
  }

  Finding* missing = nullptr;
  if (remaining < counts.desired()) {
    missing = &context.findings.Add(codes::kMachinesMissing, summary);
  } else if (scale_up_fault != nullptr && counts.up_to_date() < counts.desired()) {
    missing = &context.findings.Add(codes::kMachinesMissing,
                                    absl::StrCat(context.name(), " cannot create new machines"));
  } else if (counts.up_to_date() > counts.desired()) {
    context.findings.Add(codes::kMachinesSurplus, summary).About(context.record());
  }
  if (missing == nullptr) return;
  missing->About(context.record()).Hint(KubectlCommand("describe", context.record()));
  if (scale_up_fault == nullptr) return;
  missing->Quote(QuoteFault(*scale_up_fault)).Since(TimeIfKnown(scale_up_fault->since()));
  // Workers wait while their control plane is upgraded, so they stall only if it does.
  const bool behind_control_plane =
      absl::StrContains(scale_up_fault->message(), "ControlPlaneIsStable") &&
      context.record().group() == kGroup;
  if (behind_control_plane && context.cluster != nullptr)
    context.findings.timing.waits_for = ControlPlaneOf(context.view, *context.cluster);
}

const Counters& CountersOf(const Pool& pool) {
  // On some kinds, Cluster API 1.9 sets the v1beta2-style conditions before it computes the
  // v1beta2-style counters.
  return pool.new_counters().has_ready() || !pool.has_old_counters() ? pool.new_counters()
                                                                     : pool.old_counters();
}

void CheckCounters(PoolContext& context, const View::Objects& machines) {
  const Pool& pool = context.pool;
  const Counters& counters = CountersOf(pool);
  const Kind kind = KindOf(context.record());
  const bool counters_optional = kind.group != kGroup && !IsWellKnownControlPlane(kind);
  const auto version_text_mismatches = absl::c_count_if(machines, [](const Object* machine) {
    return IsOutdatedOnlyByVersionText(machine->As<Machine>());
  });

  std::vector<std::string> mismatches;
  const auto check = [&](absl::string_view what, bool applies, int value, int64_t allowance = 0) {
    if (applies && (value > pool.desired() || value + allowance < pool.desired())) {
      mismatches.push_back(absl::StrCat(value, " ", what));
    }
  };
  check("in all", !counters_optional || pool.has_replicas(), pool.replicas());
  // Machines without a kubelet are never counted as ready or available.
  const bool counts_ready = !pool.external() || machines.empty();
  // A zero counter may be omitted, so if `replicas` is present, a missing counter means zero.
  check("ready",
        counts_ready && (!counters_optional || pool.has_replicas() || counters.has_ready()),
        counters.ready());
  check("available",
        counts_ready &&
            (counters.has_available() || kind == kMachineDeployment || kind == kMachineSet),
        counters.available());
  // A MachineSet does not roll out template changes, so its up-to-date counter does not apply.
  check("up to date", kind != kMachineSet && (!counters_optional || counters.has_up_to_date()),
        counters.up_to_date(), version_text_mismatches);
  if (mismatches.empty()) return;
  ExplainedByMachines(
      context.findings.Add(
          codes::kStatusDisagrees,
          absl::StrCat(context.name(), " wants ", Pluralize(pool.desired(), "machine"),
                       ", and its status counts ", absl::StrJoin(mismatches, ", "))))
      .About(context.record())
      .Hint(KubectlCommand("describe", context.record()));
}

void CountFromStatus(PoolContext& context) {
  const Pool& pool = context.pool;
  const Counters& counters = CountersOf(pool);
  const int up_to_date = counters.has_up_to_date() ? counters.up_to_date() : pool.replicas();
  v1::Counts& counts = context.findings.counts;
  counts.set_total(pool.replicas());
  counts.set_ready(counters.ready());
  counts.set_up_to_date(up_to_date);
  counts.set_outdated(std::max(0, pool.replicas() - up_to_date));
  // At worst, every outdated machine is among the ready ones.
  counts.set_up_to_date_and_ready(std::max(0, counters.ready() - counts.outdated()));
}

bool JudgeByStatusIfMissing(PoolContext& context, Kind kind) {
  const Pool& pool = context.pool;
  if (!context.view.IsOmitted(kind) || (pool.desired() == 0 && pool.replicas() == 0)) {
    return false;
  }
  CountFromStatus(context);
  CheckCounters(context, {});
  Findings& findings = context.findings;
  ReportMissingFromFile(context.record(), kind,
                        KubectlGetCommand(context.record(), KindOf(context.record())), findings);
  return true;
}

std::string KubectlGetCommand(const v1::Record& record, Kind extra_kind) {
  std::vector<Kind> kinds = {kCluster, kMachineDeployment, kMachineSet, kMachine};
  if (!absl::c_linear_search(kinds, extra_kind)) kinds.push_back(extra_kind);
  const std::string list = absl::StrJoin(kinds, ",", [](std::string* out, Kind kind) {
    absl::StrAppend(out, absl::AsciiStrToLower(kind.name), "s.", kind.group);
  });
  return absl::StrCat("kubectl get ", ShellQuote(list), " -n ", ShellQuote(record.namespace_()),
                      " -o yaml");
}

bool PredatesForcedRollout(PoolContext& context, int64_t created) {
  const std::optional<absl::Time> after = TimeIfKnown(context.pool.rollout_after());
  if (!after || absl::FromUnixSeconds(created) >= *after) return false;
  if (*after <= context.view.now()) return true;
  context.findings.RecheckAt(*after);
  return false;
}

void ReportNotices(const v1::Record& record, const Faults& notices, Findings& findings) {
  if (record.deleting_since() != 0) return;
  for (const Fault& notice : notices) {
    const std::string what = notice.type() == "failureMessage"
                                 ? "showing a failure that its conditions say has passed"
                                 : "reporting a problem with " + notice.type();
    (record.category() == v1::Record::CATEGORY_MACHINE
         ? findings.AddAboutMachine(codes::kConditionUnrecognized, record, what)
         : findings
               .Add(codes::kConditionUnrecognized, absl::StrCat(ShortName(record), " is ", what))
               .About(record))
        .Quote(QuoteFault(notice));
  }
}

const Object* ControlPlaneOf(View& view, const Object& cluster) {
  const Cluster::Reference& reference = cluster.As<Cluster>().control_plane();
  const Kind kind{reference.group(), reference.kind()};
  if (kind.name.empty() || kind.group == kGroup || !view.IsAvailable(kind, cluster->namespace_()))
    return nullptr;
  return view.Find(kind, cluster->namespace_(), reference.name());
}

void ReportFailure(const v1::Record& record, const std::string& failure, Findings& findings) {
  findings.Add(codes::kProviderError, absl::StrCat(ShortName(record), " reports a failure"))
      .About(record)
      .Quote(failure)
      .Hint(KubectlCommand("describe", record));
}

Finding& ReportPauseAnnotation(const v1::Record& record, Findings& findings) {
  return findings
      .Add(codes::kPaused,
           absl::StrCat(ShortName(record), " is paused by an annotation, so its status is frozen"))
      .About(record)
      .Hint(absl::StrCat(KubectlCommand("annotate", record), " ", kPausedAnnotation, "-"));
}

void CheckClusterWide(const Object& cluster, bool has_machines, Findings& findings) {
  const auto& state = cluster.As<Cluster>();
  const std::string name = ShortName(cluster.record());
  if (state.all_paused()) {
    findings.Add(codes::kPaused, absl::StrCat(name, " is paused, so all its status is frozen"))
        .About(cluster.record())
        .Hint(UnpauseCommand(cluster.record()));
  }
  // The probe is expected to fail until the control plane is initialized.
  const Fault* probe = FindFault(state.faults(), "RemoteConnectionProbe");
  if (probe != nullptr && state.control_plane_initialized() && has_machines &&
      cluster->deleting_since() == 0) {
    findings
        .Add(codes::kWorkloadClusterUnreachable,
             absl::StrCat("Cluster API cannot reach ", name, ", so its Nodes' health is unknown"))
        .About(cluster.record())
        .Since(TimeIfKnown(probe->since()))
        .Quote(probe->message())
        .Hint("check the workload cluster's API server, and the route to it");
  }
}

const Fault* FindFault(const Faults& faults, absl::string_view type) {
  const auto found = absl::c_find_if(faults, [type](const Fault& f) { return f.type() == type; });
  return found == faults.end() ? nullptr : &*found;
}

std::string QuoteFault(const Fault& fault) {
  if (absl::StartsWith(fault.message(), "* ")) return fault.message();
  const std::string& text = fault.message().empty() ? fault.reason() : fault.message();
  if (!text.empty()) return absl::StrCat(fault.type(), ": ", text);
  return absl::StrCat(fault.type(),
                      fault.undecided() ? " is not known" : " has an unexpected status");
}

}  // namespace rollcall::cluster_api
