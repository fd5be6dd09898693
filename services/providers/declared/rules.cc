#include "services/providers/declared/rules.h"

#include "declared/payload.pb.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/node.h"
#include "services/providers/common/node_groups.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/providers.h"
#include "services/providers/common/reports.h"
#include "services/providers/common/server_version.h"

namespace rollcall::declared {
namespace {

// Any other version, such as an OpenShift release, is never compared with a kubelet's.
bool IsKubernetesVersion(const std::string& version) {
  return Version::Parse(version).value_or(Version{{0}}).numbers[0] == 1;
}

bool IsOnVersion(absl::string_view version, const std::string& desired) {
  return version.empty() || desired.empty() || SameVersion(version, desired);
}

// One of an object's several pools is not an object that kubectl knows.
std::string CommandFor(absl::string_view verb, const Object& pool) {
  v1::Record record = pool.record();
  if (const std::string& name = pool.As<Pool>().object_name(); !name.empty()) record.set_name(name);
  return KubectlCommand(verb, record);
}

// Returns nullopt if the source does not show them.
std::optional<View::Objects> FindMembers(View& view, const Object& object) {
  const Members& members = object.As<Pool>().members();
  const Kind kind{members.group(), members.kind()};
  const bool are_nodes = kind == nodes::kNode;
  if (members.kind().empty() ||
      !(are_nodes ? nodes::AreNodesAvailable(view) : view.IsAvailable(kind, members.namespace_())))
    return std::nullopt;
  // The machines of a cluster-scoped pool can be in any namespace.
  if (members.namespace_().empty() && !view.WatchesAllNamespaces(kind)) return std::nullopt;
  if (members.key().empty()) return view.OwnedBy(kind, object);
  if (are_nodes) {
    return view.Where(kind, "", [&members](const Object& node) {
      const std::string* label = FindLabel(node.record(), members.key());
      return (label != nullptr ? *label : AnnotationOf(node.record(), members.key())) ==
             members.value();
    });
  }
  if (!view.MayShowNamespace(members.namespace_())) return std::nullopt;
  return view.WithAnnotation(kind, members.namespace_(), members.key(), members.value());
}

// A provider ID is preferred, since a management cluster's Node can have the same name.
const Object* NodeOf(View& view, const Object& machine) {
  if (!machine->alias().empty()) return view.FindBySecondaryKey(nodes::kNode, machine->alias());
  const std::string& name = machine.As<Machine>().node();
  return name.empty() ? nullptr : view.Find(nodes::kNode, "", name);
}

v1::Machine::Stage CheckStage(const Object& object, Findings& findings) {
  const auto& machine = object.As<Machine>();
  const auto report = [&](const Code& code, const char* condition) -> Finding& {
    return findings.AddAboutMachine(code, object.record(), condition)
        .Quote(machine.message())
        .Hint(KubectlCommand("describe", object.record()));
  };
  if (object->deleting_since() != 0) {
    report(codes::kMachineDeleting, "being deleted").Since(TimeIfKnown(object->deleting_since()));
    return v1::Machine::DELETING;
  }
  if (machine.failed()) {
    report(codes::kMachineFailed, "marked as failed");
    return v1::Machine::FAILED;
  }
  if (machine.ready()) return v1::Machine::READY;
  if (!machine.starting()) {
    report(codes::kMachineUnhealthy, "not ready");
    return v1::Machine::UNHEALTHY;
  }
  report(codes::kMachineJoining, "starting").Since(TimeIfKnown(object->created()));
  return v1::Machine::JOINING;
}

void InspectDeclaredMachines(View& view, const View::Objects& machines, const Pool& pool,
                             absl::string_view pool_name, Findings& findings) {
  std::vector<const Object*> found(machines.size());
  if (nodes::AreNodesAvailable(view))
    absl::c_transform(machines, found.begin(),
                      [&view](const Object* m) { return NodeOf(view, *m); });
  // If any Node matches, the source has the pool's Nodes, so one that is not found is missing.
  const bool visible = absl::c_any_of(found, [](const Object* node) { return node != nullptr; });

  for (size_t i = 0; i < machines.size(); ++i) {
    const v1::Record& record = machines[i]->record();
    const auto& machine = machines[i]->As<Machine>();
    const Object* node = found[i];
    v1::Machine::Stage stage = CheckStage(*machines[i], findings);
    if (stage == v1::Machine::READY && visible) stage = nodes::CheckNodeOf(record, node, findings);
    findings.has_unseen_nodes |= !visible;

    absl::string_view version = machine.version();
    if (node != nullptr &&
        (pool.version().empty() || (version.empty() && IsKubernetesVersion(pool.version()))))
      version = node->As<nodes::Node>().kubelet_version();
    std::string outdated;
    if (!IsOnVersion(version, pool.version())) {
      outdated = absl::StrCat("on ", version, ", not ", pool.version());
    } else if (machine.has_template_() && !pool.template_().empty() &&
               machine.template_() != pool.template_()) {
      outdated = "outdated (an earlier template)";
    }
    if (!outdated.empty()) findings.AddAboutMachine(codes::kMachinesOutdated, record, outdated);
    findings.CountMachine({.record = &record,
                           .pool = pool_name,
                           .stage = stage,
                           .up_to_date = outdated.empty() &&
                                         !nodes::CheckMarkedForReplacement(record, node, findings),
                           .version = version,
                           .node = machine.node(),
                           .node_object = node});
  }
}

// For machines that another provider has a rule for.
void InspectKnownMachines(View& view, const View::Objects& machines, const Pool& pool,
                          absl::string_view pool_name, Findings& findings) {
  for (const Object* object : machines) {
    const Provider* provider = view.providers().ProviderOf(object->record());
    if (provider == nullptr) continue;
    Findings part = provider->Judge(view, *object);
    for (MachineFinding machine : std::exchange(part.machines, {})) {
      machine.pool = pool_name;
      if (!IsKubernetesVersion(std::string(machine.version)) ||
          (!pool.version().empty() && !IsKubernetesVersion(pool.version())))
        machine.version = "";
      if (machine.up_to_date && !IsOnVersion(machine.version, pool.version())) {
        machine.up_to_date = false;
        findings.AddAboutMachine(codes::kMachinesOutdated, *machine.record,
                                 absl::StrCat("on ", machine.version, ", not ", pool.version()));
      }
      findings.CountMachine(machine);
    }
    // Only its findings are left. Its generation is no edit of the pool.
    part.counts.Clear();
    part.versions = {};
    part.timing.spec_revision = 0;
    findings.Merge(std::move(part));
  }
}

Findings InspectMembers(View& view, const View::Objects& members, const Pool& pool,
                        absl::string_view pool_name) {
  Findings findings;
  if (members.empty()) return findings;
  if ((*members[0])->declared()) {
    InspectDeclaredMachines(view, members, pool, pool_name, findings);
    return findings;
  }
  const bool are_nodes = KindOf(members[0]->record()) == nodes::kNode;
  if (are_nodes) {
    const bool is_kubelets = IsKubernetesVersion(pool.version());
    findings = nodes::JudgeNodes(
        members, {.version = pool.version(), .pool = pool_name, .any_version = !is_kubelets});
    for (MachineFinding& node : findings.machines) {
      if (!is_kubelets && !pool.version().empty()) node.version = "";
    }
  } else {
    InspectKnownMachines(view, members, pool, pool_name, findings);
  }
  // Another pool already counts them towards the cluster's capacity.
  if (!are_nodes || (*members[0])->owner().kind() == nodes::kNodeGroup.name)
    findings.capacity.shares.emplace();
  return findings;
}

// The counters arrive apart from the machines, so both must show that the pool is finished.
void CheckCounters(const Object& object, Findings& findings) {
  const auto& pool = object.As<Pool>();
  const int desired = findings.counts.desired();
  std::string counters;
  bool agree = true;
  const auto check = [&](bool has, int count, const char* meaning) {
    if (!has) return;
    agree &= count == desired;
    absl::StrAppend(&counters, counters.empty() ? "" : ", ", count, meaning);
  };
  check(pool.has_total(), pool.total(), " in all");
  check(pool.has_up_to_date(), pool.up_to_date(), " up to date");
  check(pool.has_ready(), pool.ready(), " ready");
  if (agree) return;
  ExplainedByMachines(
      findings.Add(codes::kStatusDisagrees, absl::StrCat(ShortName(object.record()), " wants ",
                                                         Pluralize(desired, "machine"),
                                                         ", and its status counts ", counters)))
      .About(object.record())
      .Hint(CommandFor("describe", object));
}

void CountFromStatus(const Object& object, Findings& findings) {
  const auto& pool = object.As<Pool>();
  v1::Counts& counts = findings.counts;
  counts.set_total(pool.has_total() ? pool.total() : std::max(pool.ready(), pool.up_to_date()));
  counts.set_ready(pool.ready());
  counts.set_up_to_date(pool.has_up_to_date() ? pool.up_to_date() : counts.total());
  counts.set_outdated(std::max(0, counts.total() - counts.up_to_date()));
  counts.set_up_to_date_and_ready(std::max(0, counts.ready() - counts.outdated()));
  counts.set_desired(pool.has_size() ? pool.size() : counts.total());
  findings.has_unseen_nodes = true;
  findings.timing.progress_marker = counts.up_to_date_and_ready();

  const Members& members = pool.members();
  const std::string name = ShortName(object.record());
  const bool needs_members = !members.kind().empty() && !pool.has_counters();
  Finding& finding =
      needs_members
          ? findings.Add(codes::kNodesNotVisible,
                         absl::StrCat("the ", members.kind(), "s of ", name, " are not visible"))
          : findings.Add(codes::kEvidenceLimited,
                         absl::StrCat("only the status of ", name,
                                      " was checked, and not its machines or Nodes"));
  finding.About(object.record());
  if (members.kind().empty()) finding.Hint("add machines or nodes to the definition of its kind");
  if (members.group().empty()) finding.Hint("let Rollcall read the Nodes");
  finding.Hint(absl::StrCat("let Rollcall read the ", members.kind(), "s of ", members.group(),
                            members.namespace_().empty()
                                ? " in every namespace (-A)"
                                : " in namespace " + members.namespace_()));
}

void CheckStatus(const Object& object, Findings& findings) {
  const auto& pool = object.As<Pool>();
  const v1::Record& record = object.record();
  const std::string name = ShortName(record);
  const std::string describe = CommandFor("describe", object);
  for (const std::string& message : pool.blockers())
    findings.Add(codes::kBeingChanged, name + " says that it is not finished")
        .About(record)
        .Quote(message)
        .Hint(describe);
  for (const std::string& message : pool.warnings())
    findings.Add(codes::kProviderWarning, name + " reports a problem")
        .About(record)
        .Quote(message)
        .Hint(describe);
  if (!IsOnVersion(pool.current_version(), pool.version())) {
    findings
        .Add(codes::kMachinesOutdated,
             absl::StrCat(name, " reports ", pool.current_version(), ", not ", pool.version()))
        .About(record);
  }
  if (pool.paused())
    findings.Add(codes::kPaused, name + " is paused")
        .About(record)
        .Hint(CommandFor("edit", object));
}

}  // namespace

Findings JudgePool(View& view, const Object& object) {
  const auto& pool = object.As<Pool>();
  const v1::Record& record = object.record();
  if (!record.problem().empty()) return {};
  const std::optional<View::Objects> members = FindMembers(view, object);
  Findings findings = InspectMembers(view, members.value_or(View::Objects()), pool, record.name());
  if (members) {
    v1::Counts& counts = findings.counts;
    counts.set_desired(pool.has_size() ? pool.size() : counts.total() - counts.deleting());
    ReportSize(record, findings);
    if (members->empty() && !pool.has_size() && !pool.has_total() && !pool.has_ready()) {
      findings.Add(codes::kNotFound, ShortName(record) + " has no size, and no machines or Nodes")
          .About(record)
          .Hint("check the label or annotation in the definition of its kind, or add its size");
    }
  } else {
    CountFromStatus(object, findings);
  }

  if (!pool.role().empty() || findings.role.empty())
    findings.role = pool.role().empty() ? "worker" : pool.role();
  findings.timing.spec_revision = record.generation();
  if (!pool.version().empty()) findings.versions.desired = {pool.version()};
  if (!pool.current_version().empty()) findings.versions.reported = {pool.current_version()};
  // Its Nodes are in this cluster, so this is their control plane.
  if (view.preflight() && !findings.has_unseen_nodes && findings.versions.control_plane.empty() &&
      (pool.version().empty() || IsKubernetesVersion(pool.version())) &&
      absl::c_any_of(findings.machines,
                     [](const MachineFinding& m) { return m.node_object != nullptr; }))
    findings.versions.control_plane = nodes::MinorOf(nodes::PeekServerVersion(view));
  findings.versions.unverified =
      pool.current_version().empty() && findings.counts.desired() > 0 &&
      absl::c_all_of(findings.machines, [](const MachineFinding& m) { return m.version.empty(); });

  ReportDeletion(record, findings);
  if (pool.has_observed_generation() && pool.observed_generation() < record.generation())
    ReportGenerationNotObserved(record, pool.observed_generation(), findings);
  CheckStatus(object, findings);
  CheckCounters(object, findings);
  findings.DowngradeUnusedHolds();
  return findings;
}

Findings JudgeMachine(View& view, const Object& machine) {
  Findings findings;
  findings.counts.set_desired(1);
  InspectDeclaredMachines(view, {&machine}, Pool::default_instance(), machine->owner().name(),
                          findings);
  return findings;
}

Findings FindOrphanedMachines(View& view, const v1::Record& deleted) {
  if (!IsPool(deleted)) return {};
  const Object pool(std::make_shared<const v1::Record>(deleted));
  return InspectMembers(view, FindMembers(view, pool).value_or(View::Objects()),
                        Pool::default_instance(), deleted.name());
}

}  // namespace rollcall::declared
