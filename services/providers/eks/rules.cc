#include "services/providers/eks/rules.h"

#include <functional>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/cloud_pools.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/provider.h"
#include "services/providers/eks/codes.h"
#include "services/providers/eks/kinds.h"
#include "services/providers/eks/updates.h"

namespace rollcall::eks {
namespace {

// An update can take a moment to be listed.
constexpr absl::Duration kSettleTime = kMinSettleTime;
// One node can take most of an hour to replace, and a failure as long to be reported.
constexpr absl::Duration kStallAfter = absl::Minutes(75);
// The API shows no progress, so without Nodes each one adds the time that EKS allows for a drain.
constexpr absl::Duration kTimePerNode = absl::Minutes(15);

// What the rules for all the groups of one cluster share.
struct ClusterContext {
  View& view;
  const Object* cluster;  // Null if the files lack it.
  Updates updates;
  std::optional<clouds::ClusterNodes> nodes;

  std::string ControlPlaneVersion() const {
    return cluster != nullptr ? cluster->As<Cluster>().version() : "";
  }
};

// `member` is the cluster or one of its groups.
ClusterContext LoadClusterContext(View& view, const Object* cluster, const Object& member,
                                  Findings& findings) {
  ClusterContext context{view, cluster};
  if (cluster != nullptr) context.updates = UpdatesOf(view, *cluster, findings);
  context.nodes = clouds::FindNodes(view, member, kCluster, findings);
  CheckUpdatesInFiles(view, findings);
  findings.versions.control_plane = context.ControlPlaneVersion();
  findings.timing.settle_time = kSettleTime;
  findings.timing.stall_after = kStallAfter;
  return context;
}

// Reports the object's status, together with the update that explains it, if one is `running`.
template <typename Payload>
void CheckStatus(const Object& object, const std::string& name, const Object* running,
                 const Code& upgrading, Findings& findings) {
  const std::string& status = object.As<Payload>().status();
  if (running != nullptr) {
    const bool is_upgrade = IsVersionUpdate(running->As<Update>());
    Finding& finding = findings.Add(is_upgrade ? upgrading : codes::kBeingChanged,
                                    name + (is_upgrade ? " is upgrading" : " is being changed"));
    DescribeUpdate(*running, finding).About(object.record());
    findings.timing.spec_revision += (*running)->created();
  }
  if (status == "ACTIVE" || (status == "UPDATING" && running != nullptr)) return;
  const Code* code = &codes::kProviderError;
  if (status == "CREATING" || status == "PENDING" || status == "UPDATING")
    code = &codes::kBeingChanged;
  if (status == "DELETING") code = &codes::kBeingDeleted;
  if (status == "DEGRADED" || status.ends_with("FAILED")) code = &codes::kNeedsRepair;
  Finding& finding =
      findings.Add(*code, absl::StrCat(name, " is ", status.empty() ? "without a status" : status));
  finding.About(object.record());
  for (const std::string& issue : object.As<Payload>().issues()) finding.Quote(issue);
}

// An object is read before its updates, so it can be older than one that has just succeeded.
void CheckNotOutOfDate(const Object& object, const std::string& name, const std::string& version,
                       const Updates& updates, Findings& findings) {
  const Object* last = updates.LastVersionUpdate();
  if (last == nullptr || last->As<Update>().status() != "Successful" ||
      !OlderVersion(version, last->As<Update>().version()))
    return;
  DescribeUpdate(*last, findings.Add(codes::kStatusDisagrees, name + " still reports " + version))
      .About(object.record());
}

// Reports the failed updates in files that may be this object's, unless it has what they asked for.
void CheckPossibleFailures(
    const Updates& updates,
    const std::function<bool(const Object& failed, bool retried)>& is_ruled_out,
    Findings& findings) {
  bool retried = false;
  for (size_t i = updates.possible.size(); i > 0; --i) {
    const Object& update = *updates.possible[i - 1];
    if (!HasFailed(update.As<Update>())) {
      retried = true;
    } else if (!is_ruled_out(update, retried)) {
      DescribeUpdate(
          update, findings.Add(codes::kUpdateFailed,
                               "an update did not finish, and the files do not show whose it is"))
          .Hint("pass the files of one cluster and one node group at a time");
    }
  }
}

// Whether a later upgrade has gone beyond this one.
bool IsPast(const std::string& version, const Update& update) {
  return update.type() == "VersionUpdate" && OlderVersion(update.version(), version);
}

// "$Latest" names no version in particular.
std::string NumberOrEmpty(const std::string& version) {
  return absl::c_all_of(version, absl::ascii_isdigit) ? version : "";
}

void CheckControlPlane(const ClusterContext& context, bool is_target, Findings& findings) {
  const Object& object = *context.cluster;
  const auto& cluster = object.As<Cluster>();
  const std::string name = ShortName(object.record());
  const Object* running =
      is_target || context.updates.IsUpgrading() || cluster.status() == "UPDATING"
          ? context.updates.Running()
          : nullptr;
  CheckStatus<Cluster>(object, name, running, codes::kControlPlaneUpgrading, findings);
  // An issue can take hours to go away once it is fixed.
  for (const std::string& issue : cluster.issues())
    findings.Add(codes::kProviderWarning, name + " has health issues")
        .About(object.record())
        .Quote(issue);

  CheckNotOutOfDate(object, name, cluster.version(), context.updates, findings);

  const auto has_reached = [&cluster](const Object& failed, bool /*retried*/) {
    const auto& update = failed.As<Update>();
    return SameVersion(cluster.version(), update.version()) || IsPast(cluster.version(), update);
  };
  if (is_target) CheckPossibleFailures(context.updates, has_reached, findings);
  const Object* last = context.updates.LastVersionUpdate();
  if (last == nullptr || !HasFailed(last->As<Update>()) || has_reached(*last, false)) return;
  const auto& update = last->As<Update>();
  DescribeUpdate(
      *last, findings.Add(codes::kUpdateFailed, "the last upgrade of " + name + " did not finish"))
      .About(object.record())
      .Hint(absl::StrCat("aws eks update-cluster-version --name ", ShellQuote(object->name()),
                         " --kubernetes-version ", ShellQuote(update.version()), " --region ",
                         ShellQuote(object->location())))
      .set_blocks(is_target);
}

// Returns "on WHAT A, not B" if the Node has the label with another value. User data can lose
// labels.
std::string LabelDiffers(const Object& node, absl::string_view key, absl::string_view what,
                         const std::string& wanted) {
  const absl::string_view value = LabelOf(node.record(), key);
  if (value.empty() || wanted.empty() || value == wanted) return "";
  return absl::StrCat("on ", what, " ", value, ", not ", wanted);
}

// The rule for one group, without the checks that apply to its whole cluster.
class GroupRule {
 public:
  GroupRule(const ClusterContext& context, const Object& object)
      : context_(context),
        object_(object),
        group_(object.As<NodeGroup>()),
        name_(clouds::NameOf(object)),
        updates_(UpdatesOf(context.view, object, findings_)) {
    if (context.nodes) nodes_ = context.nodes->WithLabel(nodes::kEksGroupLabel, object->name());
  }

  Findings Run() {
    findings_.role = "worker";
    findings_.capacity.size = group_.instance_type();
    findings_.timing.stall_after =
        kStallAfter + kTimePerNode * (context_.nodes ? 0 : group_.desired_size());
    CheckStatus<NodeGroup>(object_, name_, updates_.Running(), codes::kUpgrading, findings_);
    CheckHealth();
    CheckVersions();
    const bool failed = CheckFailure();
    findings_.timing.operation = Operation();
    for (Finding& finding : findings_.all) {
      if (findings_.timing.operation == v1::Rollout::SCALE &&
          &finding.code() == &codes::kBeingChanged)
        finding.MarkResize();
    }
    if (findings_.lag) ExplainLag(failed);
    return std::move(findings_);
  }

 private:
  // EKS cannot know what a custom image runs, so its Nodes speak for it.
  bool NodesOverrideVersion() const { return group_.custom_image() && !nodes_.empty(); }

  void CheckHealth() {
    const bool busy = updates_.Running() != nullptr;
    if (group_.status() != "ACTIVE" && !(group_.status() == "UPDATING" && busy)) return;
    for (const std::string& issue : group_.issues()) {
      findings_
          .Add(busy ? codes::kProviderError : codes::kNeedsRepair, name_ + " has health issues")
          .About(object_.record())
          .Quote(issue);
    }
  }

  void CheckVersions() {
    const std::string control_plane = findings_.versions.control_plane =
        context_.ControlPlaneVersion();
    const std::string version =
        NodesOverrideVersion() ? nodes::KubeletMinorOf(*nodes_[0]) : group_.version();
    target_ = clouds::TargetVersion(context_.view, version, control_plane);
    if (!Version::Parse(version) || !Version::Parse(target_)) {
      findings_.Add(codes::kVersionUnknown, name_ + " or its cluster has no version")
          .About(object_.record())
          .set_blocks(!findings_.Blocked());
      return;
    }
    findings_.versions.desired = {target_};
    CheckConsistency(version);
    if (nodes_.empty()) findings_.versions.reported = {version};
    if (context_.nodes) {
      CheckNodes();
    } else {
      clouds::MarkUncounted(group_.desired_size(), findings_);
    }
    if (!context_.nodes && group_.custom_image()) {
      findings_.Add(codes::kEvidenceLimited,
                    name_ + " has a custom image, so its kubelets need not be on its version");
    }
    ObserveLag(context_.view, object_, EvidenceOfLag(version), findings_);
    findings_.lag_unknown = control_plane.empty();
  }

  // The group, its updates and its cluster are read at different moments.
  void CheckConsistency(const std::string& version) {
    const auto report = [this](const std::string& how) {
      findings_.Add(codes::kStatusDisagrees, name_ + how).About(object_.record());
    };
    if (!group_.custom_image()) CheckNotOutOfDate(object_, name_, version, updates_, findings_);
    if (nodes_.empty() && OlderVersion(target_, version))
      report(" is on " + version + ", ahead of its control plane");
    const Object* last = updates_.LastVersionUpdate();
    if (last == nullptr || last->As<Update>().status() != "Successful") return;
    const std::string asked = NumberOrEmpty(last->As<Update>().template_version());
    const std::string actual = NumberOrEmpty(group_.template_version());
    if (!asked.empty() && !actual.empty() && asked != actual)
      report(" reports launch template version " + actual + ", but was updated to " + asked);
  }

  // While an update runs, the group's own fields may be the old ones.
  void CheckNodes() {
    const bool upgrading = updates_.IsUpgrading();
    const std::string template_version =
        NumberOrEmpty(upgrading ? updates_.Running()->As<Update>().template_version()
                                : group_.template_version());
    const bool has_image_id = !upgrading && group_.release_version().starts_with("ami-");
    const auto why_outdated = [&](const Object& node) {
      std::string why =
          LabelDiffers(node, kTemplateVersionLabel, "launch template version", template_version);
      if (why.empty())
        why = LabelDiffers(node, kTemplateIdLabel, "launch template", group_.template_id());
      return why.empty() && has_image_id
                 ? LabelDiffers(node, kImageLabel, "image", group_.release_version())
                 : why;
    };
    findings_.Merge(nodes::JudgeNodes(
        nodes_, {.version = target_, .pool = object_->name(), .why_outdated = why_outdated}));
    if (Finding* missing = clouds::CheckSize(object_, group_.desired_size(), findings_))
      missing->Hint("look for instances that did not join in the group's Auto Scaling activity");
  }

  LagEvidence EvidenceOfLag(const std::string& version) const {
    LagEvidence evidence{.pool_version = NodesOverrideVersion() ? "" : version,
                         .catching_up = updates_.IsUpgrading(),
                         .max_skew = OlderVersion(version, "1.25") ? 2 : 3};
    // EKS moves one minor at a time, so the lag began with the update to the next one.
    std::vector<int64_t> next =
        Version::Parse(OldestVersion(version, findings_)).value_or(Version()).numbers;
    next.resize(2);
    for (const Object* update : context_.updates.all) {
      const auto& payload = update->As<Update>();
      if (payload.type() != "VersionUpdate" || payload.status() != "Successful" ||
          payload.version() != absl::StrCat(next[0], ".", static_cast<uint64_t>(next[1]) + 1))
        continue;
      evidence.since = TimeIfKnown(std::max((*update)->created(), object_->created()));
      evidence.exact = true;
    }
    return evidence;
  }

  // Whether the group's own fields have the values that an update asked for.
  bool HasValuesOf(const Update& update) const {
    const auto is = [](const std::string& asked, const std::string& actual) {
      return asked.empty() || asked == actual;
    };
    return is(update.version(), group_.version()) &&
           is(update.release_version(), group_.release_version()) &&
           is(NumberOrEmpty(update.template_version()), group_.template_version()) &&
           (!update.has_min_size() || update.min_size() == group_.min_size()) &&
           (!update.has_max_size() || update.max_size() == group_.max_size()) &&
           (!update.has_desired_size() || update.desired_size() == group_.desired_size());
  }

  // Whether the group has since come to be what a failed update asked for.
  bool HasReached(const Object& failed) const {
    const auto& update = failed.As<Update>();
    if (IsPast(group_.version(), update)) return true;
    if (!HasValuesOf(update)) return false;
    if (!IsVersionUpdate(update)) return !update.has_other_params();
    if (nodes_.empty()) return group_.desired_size() == 0;

    // The group's fields may stay at the target after a failure, and Nodes that were all rolled
    // back look alike. So each Node must show that it is new. Amazon Linux's releases begin with
    // their kubelet's version.
    const std::string& release = update.release_version();
    const std::string kubelet = group_.amazon_linux() ? release.substr(0, release.find('-')) : "";
    return findings_.counts.outdated() == 0 &&
           absl::c_all_of(findings_.machines, [&](const MachineFinding& node) {
             return node.record->created() > failed->created() &&
                    (kubelet.empty() || SatisfiesVersion(node.version, kubelet));
           });
  }

  // A later version update ends the failure of an earlier one, and any later update ends that of
  // another kind. Returns whether an upgrade's failure blocks.
  bool CheckFailure() {
    CheckPossibleFailures(
        updates_,
        [this](const Object& failed, bool retried) {
          return HasReached(failed) || (retried && HasValuesOf(failed.As<Update>()));
        },
        findings_);
    bool upgrade_blocks = false;
    for (const Object* update : {updates_.LastVersionUpdate(), updates_.Last()}) {
      if (update == nullptr || !HasFailed(update->As<Update>())) continue;
      const bool is_upgrade = IsVersionUpdate(update->As<Update>());
      const bool blocks = !HasReached(*update);
      const std::string summary = absl::StrCat("the last ", is_upgrade ? "upgrade" : "update",
                                               " of ", name_, " did not finish");
      Finding& finding = DescribeUpdate(*update, findings_.Add(codes::kUpdateFailed, summary));
      finding.About(object_.record()).set_blocks(blocks);
      if (blocks)
        finding.Hint(is_upgrade ? UpgradeCommand() + "  # once the cause is fixed"
                                : "fix the cause, and request the change again");
      upgrade_blocks |= is_upgrade && blocks;
    }
    return upgrade_blocks;
  }

  v1::Rollout::Kind Operation() const {
    if (group_.status() == "CREATING") return v1::Rollout::CREATE;
    if (updates_.IsUpgrading())
      return findings_.lag ? v1::Rollout::UPGRADE : v1::Rollout::TEMPLATE_CHANGE;
    const Object* running = updates_.Running();
    return running != nullptr && running->As<Update>().has_desired_size()
               ? v1::Rollout::SCALE
               : v1::Rollout::KIND_UNSPECIFIED;
  }

  std::string UpgradeCommand() const {
    return absl::StrCat("aws eks update-nodegroup-version --cluster-name ",
                        ShellQuote(object_->cluster()), " --nodegroup-name ",
                        ShellQuote(object_->name()), " --region ", ShellQuote(object_->location()),
                        group_.custom_image()
                            ? " --launch-template " +
                                  ShellQuote("id=" + group_.template_id() + ",version=NEW_VERSION")
                            : "");
  }

  void ExplainLag(bool failed) {
    v1::Lag& lag = *findings_.lag;
    lag.set_hint(UpgradeCommand());
    const bool blocks = clouds::ReportLag(object_, target_, findings_);
    if (updates_.IsUpgrading()) return lag.set_cause("upgrading");
    if (failed) return lag.set_cause("its last upgrade did not finish");
    if (context_.updates.IsUpgrading()) return lag.set_cause("its control plane is being upgraded");
    if (group_.status() != "ACTIVE") return lag.set_cause("it is " + group_.status());
    if (!clouds::IsLagSettled(NodesOverrideVersion() ? "" : group_.version(), findings_))
      return lag.set_cause("its old Nodes are being removed");
    lag.set_cause("EKS upgrades a group only when asked to");
    if (!blocks) return;
    findings_
        .Add(codes::kUpgradeNotStarted,
             name_ + " is not being upgraded, and EKS does that only when asked to")
        .About(object_.record())
        .Quote(FormatEarlierCatchUps(lag))
        .Hint(lag.hint());
  }

  const ClusterContext& context_;
  const Object& object_;
  const NodeGroup& group_;
  const std::string name_;
  Findings findings_;
  const Updates updates_;
  View::Objects nodes_;
  std::string target_;
};

// In files, only `list-nodegroups` and the Nodes show which groups a cluster has.
void CheckGroupsInFiles(const ClusterContext& context, const View::Objects& groups,
                        Findings& findings) {
  View& view = context.view;
  if (view.IsComplete(kNodeGroup)) return;
  bool has_empty_list = false;
  std::set<std::string> missing;
  for (const Object* list : view.PeekAt(keys::OfKind(kNameList))) {
    const auto& names = list->As<NameList>();
    has_empty_list |= !names.of_updates() && names.node_groups().empty();
    // A list does not say whose it is.
    for (const std::string& name : names.node_groups()) {
      if (view.Peek(kNodeGroup, "", name) == nullptr) missing.insert(name);
    }
  }
  for (const MachineFinding& machine : findings.machines)
    missing.emplace(LabelOf(*machine.record, nodes::kEksGroupLabel));
  missing.erase("");
  for (const Object* group : groups) missing.erase((*group)->name());

  if (missing.empty() && (!groups.empty() || has_empty_list || context.nodes)) return;
  const bool blocked = findings.Blocked();
  findings
      .Add(codes::kMissingFromFile,
           missing.empty() ? "the files have no node groups and no Nodes of this cluster"
                           : "the files do not describe the node groups " +
                                 JoinNames({missing.begin(), missing.end()}))
      .Hint(
          "add the output of 'aws eks list-nodegroups', and of 'aws eks describe-nodegroup' for "
          "each")
      .set_blocks(!blocked);
}

}  // namespace

Findings JudgeCluster(View& view, const Object& cluster) {
  Findings findings;
  const ClusterContext context = LoadClusterContext(view, &cluster, cluster, findings);
  const auto& payload = cluster.As<Cluster>();
  CheckControlPlane(context, /*is_target=*/true, findings);
  findings.versions.desired = {payload.version()};
  findings.timing.operation =
      context.updates.IsUpgrading() ? v1::Rollout::UPGRADE : v1::Rollout::KIND_UNSPECIFIED;
  if (payload.status() == "CREATING") findings.timing.operation = v1::Rollout::CREATE;

  const View::Objects groups = clouds::InClusterOf(view, kNodeGroup, cluster);
  for (const Object* group : groups) {
    if (view.Includes(*group, "worker")) findings.Merge(GroupRule(context, *group).Run());
  }
  clouds::JudgeRestOfCluster(view, cluster, context.nodes, {groups, nodes::kEksGroupLabel},
                             payload.auto_mode() ? "Auto Mode" : "", findings);
  CheckGroupsInFiles(context, groups, findings);
  return findings;
}

Findings JudgeNodeGroup(View& view, const Object& group) {
  Findings of_cluster;
  const View::Objects clusters = clouds::InClusterOf(view, kCluster, group);
  const ClusterContext context =
      LoadClusterContext(view, clusters.empty() ? nullptr : clusters[0], group, of_cluster);
  if (clusters.empty()) {
    clouds::ReportNoCluster(view, group, kCluster, "aws eks describe-cluster", of_cluster);
  } else {
    CheckControlPlane(context, /*is_target=*/false, of_cluster);
  }
  Findings findings = GroupRule(context, group).Run();
  findings.Merge(std::move(of_cluster));
  return findings;
}

}  // namespace rollcall::eks
