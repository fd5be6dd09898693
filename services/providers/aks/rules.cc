#include "services/providers/aks/rules.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/aks/codes.h"
#include "services/providers/aks/kinds.h"
#include "services/providers/aks/schedule.h"
#include "services/providers/common/cloud_pools.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/reports.h"

namespace rollcall::aks {
namespace {

// The time for a control plane's upgrade, or for a surge node to join and another to be reimaged.
constexpr absl::Duration kStallAfter = absl::Minutes(45);
constexpr absl::Duration kMaxBlueGreenSoak = absl::Hours(24 * 8);

bool Is(const State& state, absl::string_view word) {
  return absl::EqualsIgnoreCase(state.provisioning(), word);
}
bool HasFailed(const State& state) { return Is(state, "Failed") || Is(state, "Canceled"); }
// The state is free text, so any other value means that an operation is running.
bool IsBusy(const State& state) { return !HasSucceeded(state) && !HasFailed(state); }
bool IsUpgrading(const State& state) {
  return absl::StartsWithIgnoreCase(state.provisioning(), "Upgrading");
}

// Returns "az aks VERB" or "az aks nodepool VERB", with the flags that name the object.
std::string AzCommand(absl::string_view verb, const Object& object) {
  const bool is_pool = KindOf(object.record()) == kNodePool;
  return absl::StrCat("az aks ", is_pool ? "nodepool " : "", verb, " --subscription ",
                      ShellQuote(object->namespace_()), " -g ", ShellQuote(object->location()),
                      is_pool ? " --cluster-name " + ShellQuote(object->cluster()) : "", " -n ",
                      ShellQuote(object->name()));
}

// `failure_blocks` and `stop_blocks` are false where those are only worth a warning.
void CheckState(const Object& object, const std::string& name, const State& state,
                bool failure_blocks, bool stop_blocks, Findings& findings) {
  const auto add = [&](const Code& code, const std::string& summary) -> Finding& {
    return findings.Add(code, summary).About(object.record());
  };
  if (state.stopped())
    add(codes::kStopped, name + " is stopped")
        .Hint(AzCommand("start", object))
        .set_blocks(stop_blocks);
  if (HasSucceeded(state)) return;
  Finding* finding = nullptr;
  if (HasFailed(state)) {
    // Asking for the same version again starts nothing, whereas an empty update does.
    finding = &add(codes::kOperationFailed, absl::StrCat("the last operation on ", name,
                                                         " ended as ", state.provisioning()));
    finding->Hint(AzCommand("update", object) + "  # tries it again").set_blocks(failure_blocks);
  } else {
    const Code& code = Is(state, "Deleting") ? codes::kBeingDeleted : codes::kBeingChanged;
    finding = &add(IsUpgrading(state) ? codes::kUpgrading : code,
                   absl::StrCat(name, " is ",
                                state.provisioning().empty() ? "without a provisioningState"
                                                             : state.provisioning()));
    if (Is(state, "Scaling")) finding->MarkResize();
  }
  for (const std::string& error : state.errors()) finding->Quote(error);
}

v1::Rollout::Kind OperationOf(const State& state) {
  if (Is(state, "Creating")) return v1::Rollout::CREATE;
  if (Is(state, "Scaling")) return v1::Rollout::SCALE;
  if (Is(state, "UpgradingNodeImageVersion")) return v1::Rollout::TEMPLATE_CHANGE;
  return IsUpgrading(state) ? v1::Rollout::UPGRADE : v1::Rollout::KIND_UNSPECIFIED;
}

bool IsDeallocated(const Object& node) {
  const auto& state = node.As<nodes::Node>();
  return !state.ready() && LabelOf(node.record(), nodes::kAksUpgradeStatusLabel).empty() &&
         (state.silent() || nodes::HasTaint(node, "node.kubernetes.io/unreachable") ||
          nodes::HasTaint(node, "node.cloudprovider.kubernetes.io/shutdown"));
}

// What the rules for all the pools of one cluster share.
struct ClusterContext {
  View& view;
  const Object* object;  // Null if the files lack it.
  const Cluster& cluster;
  std::optional<clouds::ClusterNodes> nodes;
};

// For a preflight check.
void CheckExclusions(const Object& object, absl::Time now, Findings& findings) {
  const auto& cluster = object.As<Cluster>();
  const std::string name = ShortName(object.record());
  if (!cluster.schedule_was_read() && !cluster.channel().empty() && cluster.channel() != "none") {
    findings
        .AddToPreflight(codes::kEvidenceLimited,
                        absl::StrCat("the maintenance schedule of ", name, " was not read"))
        .Hint("az aks maintenanceconfiguration list");
  }
  if (MaintenanceBetween(cluster.schedule(), now, now + absl::Seconds(1)).exclusions().empty())
    return;
  findings
      .AddToPreflight(
          codes::kMaintenanceExclusion,
          absl::StrCat("the maintenance schedule of ", name, " does not allow today's date"))
      .About(object.record())
      .Hint("wait, or change notAllowedDates; AKS does not apply them to a manual upgrade");
}

// `member` is the cluster or one of its pools.
ClusterContext LoadClusterContext(View& view, const Object* object, const Object& member,
                                  Findings& findings) {
  ClusterContext context{view, object,
                         object != nullptr ? object->As<Cluster>() : Cluster::default_instance()};
  // A stopped cluster has no API server, and that must not hide the cause.
  if (!context.cluster.state().stopped())
    context.nodes = clouds::FindNodes(view, member, kCluster, findings);
  if (view.preflight() && object != nullptr) CheckExclusions(*object, view.now(), findings);
  findings.versions.control_plane = context.cluster.version();
  findings.timing.stall_after = kStallAfter;
  return context;
}

// Reports why AKS is not upgrading a pool that lags, and when it next may.
void ExplainIdleLag(const ClusterContext& context, const Object& pool, bool blocks,
                    Findings& findings) {
  v1::Lag& lag = *findings.lag;
  const std::string& channel = context.cluster.channel();
  const Schedule* schedule = context.cluster.has_schedule() ? &context.cluster.schedule() : nullptr;
  for (const Object* in_file :
       context.view.PeekAt(keys::InCluster(kSchedule, pool->namespace_(), pool->cluster()))) {
    if ((*in_file)->location() == pool->location()) schedule = &in_file->As<Schedule>();
  }
  const absl::Time now = context.view.now();
  const std::optional<Window> window =
      schedule != nullptr ? NextWindow(*schedule, now) : std::nullopt;

  const Code* code = &codes::kWaitingForAks;
  std::string note = "AKS may not return for a pool that it has left behind";
  if (channel.empty() || channel == "node-image") {
    code = &codes::kAutoUpgradeOff;
    lag.set_cause(absl::StrCat("not being upgraded because its cluster's upgrade channel is ",
                               channel.empty() ? "none" : channel, ", so waiting will not help"));
    note.clear();
  } else if (window && window->start > now) {
    code = &codes::kOutsideWindow;
    lag.set_cause("on the " + channel + " channel, waiting for the next maintenance window");
    *lag.mutable_not_before() = ToProto(window->start);
  } else {
    const bool is_open = window || (schedule == nullptr && context.cluster.schedule_was_read());
    lag.set_cause("on the " + channel + " channel, waiting for AKS" +
                  (is_open ? "" : ", or for a maintenance window"));
  }
  if (window) findings.RecheckAt(window->start > now ? window->start : window->end);
  if (!blocks) return;
  Finding& finding = findings.Add(*code, absl::StrCat(clouds::NameOf(pool), " is ", lag.cause()));
  finding.About(pool.record()).Quote(note).Quote(FormatEarlierCatchUps(lag)).Hint(lag.hint());
  if (lag.has_not_before()) finding.NotBefore(FromProto(lag.not_before()));
}

// The rule for one pool, without the checks that apply to its whole cluster.
class PoolRule {
 public:
  PoolRule(const ClusterContext& context, const Object& object)
      : context_(context),
        object_(object),
        pool_(object.As<NodePool>()),
        name_(clouds::NameOf(object)),
        control_plane_(context.cluster.version()) {}

  // A pool that is stopped on purpose would hold its cluster for ever, so there it only warns.
  Findings Run(bool is_target) {
    Describe();
    CheckState(object_, name_, pool_.state(), /*failure_blocks=*/true, /*stop_blocks=*/is_target,
               findings_);
    if (pool_.auto_provisioned()) {
      if (is_target)
        findings_.Add(codes::kEvidenceLimited,
                      name_ + " only holds Karpenter's machines, which were not checked");
      return std::move(findings_);
    }
    if (!Version::Parse(pool_.version()) ||
        (context_.object != nullptr && !Version::Parse(control_plane_))) {
      const bool blocked = findings_.Blocked();
      findings_.Add(codes::kVersionUnknown, name_ + " or its cluster has no version")
          .About(object_.record())
          .set_blocks(!blocked);
      return std::move(findings_);
    }
    const std::string target =
        clouds::TargetVersion(context_.view, pool_.version(), control_plane_);
    findings_.versions.desired = {target};
    if (context_.nodes && !pool_.state().stopped()) {
      CheckNodes(target);
    } else {
      clouds::MarkUncounted(pool_.count(), findings_);
    }
    if (findings_.machines.empty()) findings_.versions.reported = {pool_.version()};
    CheckLag(target);
    return std::move(findings_);
  }

 private:
  void Describe() {
    findings_.role = "worker";
    findings_.versions.control_plane = control_plane_;
    findings_.capacity.size = pool_.vm_size();
    if (pool_.autoscaled()) {
      findings_.capacity.autoscaling.emplace().set_min(pool_.min_count());
      findings_.capacity.autoscaling->set_max(pool_.max_count());
      CheckRoomToSurge(object_.record(), pool_.count(), pool_.max_count(), findings_);
    }
    TimingFacts& timing = findings_.timing;
    timing.operation = OperationOf(pool_.state());
    timing.spec_revision = static_cast<uint32_t>(StableHash(pool_.version() + pool_.image()));
    timing.progress_marker = static_cast<uint32_t>(StableHash(pool_.state().provisioning()));
    // The API shows no progress, so without Nodes the whole upgrade must fit.
    const int nodes_at_a_time = context_.nodes ? 1 : std::max(1, pool_.count());
    timing.stall_after = kStallAfter;
    if (IsUpgrading(pool_.state())) {
      *timing.stall_after += pool_.blue_green()
                                 ? kMaxBlueGreenSoak
                                 : absl::Minutes(pool_.minutes_per_node()) * nodes_at_a_time;
    }
  }

  void CheckNodes(const std::string& target) {
    View::Objects members = context_.nodes->WithLabel(nodes::kAksPoolLabel, object_->name());
    const auto ready = absl::c_count_if(
        members, [](const Object* node) { return node->As<nodes::Node>().ready(); });
    if (pool_.deallocates() && ready >= pool_.count()) {
      std::erase_if(members, [this](const Object* node) {
        if (!IsDeallocated(*node)) return false;
        findings_.AddAboutMachine(codes::kProviderWarning, node->record(),
                                  "taken to be deallocated");
        return true;
      });
    }

    // After an automatic upgrade, a pool has been seen to go on reporting its old version.
    misreports_ = !members.empty() && HasSucceeded(pool_.state()) &&
                  OlderVersion(pool_.version(), target) &&
                  absl::c_all_of(members, [&target](const Object* node) {
                    return SatisfiesVersion(node->As<nodes::Node>().kubelet_version(), target);
                  });
    if (misreports_) {
      findings_
          .Add(codes::kStatusDisagrees, absl::StrCat(name_, " reports ", pool_.version(),
                                                     ", but all its Nodes are on ", target))
          .About(object_.record())
          .set_blocks(false);
    }
    const auto why_outdated = [this](const Object& node) -> std::string {
      const absl::string_view image = LabelOf(node.record(), nodes::kAksImageLabel);
      if (misreports_ || image.empty() || pool_.image().empty() ||
          nodes::WithoutPatchDate(image) == nodes::WithoutPatchDate(pool_.image()))
        return "";
      return absl::StrCat("on image ", image, ", not ", pool_.image());
    };
    findings_.Merge(nodes::JudgeNodes(
        members, {.version = target, .pool = object_->name(), .why_outdated = why_outdated}));
    Finding* missing = clouds::CheckSize(object_, pool_.count(), findings_);
    if (missing != nullptr && pool_.spot())
      missing->Quote("a spot pool can stay below its count").set_blocks(members.empty());
  }

  void CheckLag(const std::string& target) {
    const State& state = pool_.state();
    // Every version field is the target from the start, and stays there after a failure.
    const bool unproven = IsUpgrading(state) || (HasFailed(state) && findings_.machines.empty());
    const std::string version = misreports_ ? "" : pool_.version();
    ObserveLag(context_.view, object_,
               {.pool_version = version,
                .catching_up = unproven,
                .max_skew = OlderVersion(control_plane_, "1.28") ? 2 : 3},
               findings_);
    findings_.lag_unknown = control_plane_.empty();
    if (!findings_.lag) return;
    v1::Lag& lag = *findings_.lag;
    lag.set_hint(AzCommand("upgrade", object_) + " --kubernetes-version " +
                 ShellQuote(control_plane_));
    const bool blocks = clouds::ReportLag(object_, target, findings_);
    if (IsBusy(state)) return lag.set_cause(IsUpgrading(state) ? "upgrading" : "being changed");
    if (HasFailed(state)) return lag.set_cause("its last operation did not finish");
    if (IsBusy(context_.cluster.state()))
      return lag.set_cause("its cluster is " + context_.cluster.state().provisioning());
    if (!clouds::IsLagSettled(version, findings_))
      return lag.set_cause("its old Nodes are being removed");
    if (OlderVersion(version, control_plane_))
      return ExplainIdleLag(context_, object_, blocks, findings_);

    // Asking for the version that the pool already reports would start nothing.
    lag.set_cause("its last upgrade missed some Nodes");
    lag.set_hint(AzCommand("update", object_));
    findings_
        .Add(codes::kUpgradeNotStarted,
             "the last upgrade of " + name_ + " missed some Nodes, and nothing is upgrading them")
        .About(object_.record())
        .Hint(lag.hint());
  }

  const ClusterContext& context_;
  const Object& object_;
  const NodePool& pool_;
  const std::string name_;
  const std::string& control_plane_;
  bool misreports_ = false;
  Findings findings_;
};

}  // namespace

bool HasSucceeded(const State& state) { return Is(state, "Succeeded"); }

Findings JudgeCluster(View& view, const Object& cluster) {
  Findings findings;
  const ClusterContext context = LoadClusterContext(view, &cluster, cluster, findings);
  const State& state = context.cluster.state();
  CheckState(cluster, ShortName(cluster.record()), state, /*failure_blocks=*/true,
             /*stop_blocks=*/true, findings);
  findings.versions.desired = {context.cluster.version()};
  findings.timing.operation = OperationOf(state);

  View::Objects pools = clouds::InClusterOf(view, kNodePool, cluster);
  for (const Object* pool : pools) {
    if (view.Includes(*pool, "worker"))
      findings.Merge(PoolRule(context, *pool).Run(/*is_target=*/false));
  }
  if (pools.empty() && !context.cluster.auto_provisioning() && !view.IsComplete(kNodePool)) {
    const bool blocked = findings.Blocked();
    findings
        .Add(codes::kMissingFromFile, "the files have no pools of " + ShortName(cluster.record()))
        .Hint("add the output of 'az aks nodepool list'")
        .set_blocks(!blocked);
  }
  std::erase_if(pools, [](const Object* pool) { return pool->As<NodePool>().auto_provisioned(); });
  clouds::JudgeRestOfCluster(view, cluster, context.nodes, {pools, nodes::kAksPoolLabel},
                             context.cluster.auto_provisioning() ? "node auto-provisioning" : "",
                             findings);
  return findings;
}

Findings JudgeNodePool(View& view, const Object& pool) {
  Findings of_cluster;
  const View::Objects clusters = clouds::InClusterOf(view, kCluster, pool);
  const ClusterContext context =
      LoadClusterContext(view, clusters.empty() ? nullptr : clusters[0], pool, of_cluster);
  Findings findings = PoolRule(context, pool).Run(/*is_target=*/true);
  if (clusters.empty()) {
    clouds::ReportNoCluster(view, pool, kCluster, "az aks show", of_cluster);
  } else {
    // The failure may be a sibling's, which this pool's own Nodes can show.
    const bool is_proved_good = context.nodes && !findings.Blocked();
    CheckState(*clusters[0], ShortName(clusters[0]->record()), context.cluster.state(),
               /*failure_blocks=*/!is_proved_good, /*stop_blocks=*/true, of_cluster);
  }
  findings.Merge(std::move(of_cluster));
  return findings;
}

}  // namespace rollcall::aks
