#include "services/providers/common/plain_nodes.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/node.h"
#include "services/providers/common/node_tables.h"
#include "services/providers/common/server_version.h"

namespace rollcall::nodes {
namespace {

std::string ControlPlaneMinor(View& view, bool version_requested, Findings& findings) {
  if (view.IsAvailable(kServerVersion, "")) {
    for (const Object* server : view.All(kServerVersion, "")) {
      if (std::string minor = MinorOf(server->As<ServerVersion>().version()); !minor.empty())
        return minor;
    }
  }
  // Fall back to the newest kubelet version, since no kubelet may be newer than its API server.
  std::string newest;
  for (const Object* node : view.PeekAt(keys::OfKind(kNode))) {
    const std::string minor = MinorOf(node->As<Node>().kubelet_version());
    if (newest.empty() || OlderVersion(newest, minor)) newest = minor;
  }
  if (!version_requested) {
    findings
        .Add(codes::kEvidenceLimited,
             "the API server's version is unknown, so the newest kubelet version is used instead")
        .Hint("add the output of 'kubectl version -o json', or give --version");
  }
  return newest;
}

const std::string& KubeletOf(const Object& node) { return node.As<Node>().kubelet_version(); }

// Whether `text` ends with `shape`, in which 0 stands for any digit.
bool EndsLike(absl::string_view text, absl::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.rbegin(), shape.rend(), text.rbegin(),
                    [](char a, char b) { return a == '0' ? absl::ascii_isdigit(b) : a == b; });
}

absl::string_view UniformValueOf(const Object& node, absl::string_view key) {
  const absl::string_view value = LabelOf(node.record(), key);
  return key == kAksImageLabel ? WithoutPatchDate(value) : value;
}

// What the members of a group should have in common. Nothing in the cluster records the target of
// an update, so it is taken from the Nodes that are furthest ahead.
class Reference {
 public:
  explicit Reference(const View::Objects& members) {
    for (const Object* node : members) {
      if (kubelet_.empty() || OlderVersion(kubelet_, KubeletOf(*node))) kubelet_ = KubeletOf(*node);
      CloudPool& pool = pools_[CloudPoolOf(*node)];
      pool.all_excluded &= FindLabel(node->record(), kEksUpdateLabel) != nullptr;
      if (pool.newest == nullptr || Rank(*pool.newest) < Rank(*node)) pool.newest = node;
    }
  }

  // Returns how the Node differs, such as "on image A, while others are on B". Empty if it does
  // not.
  std::string DifferenceOf(const Object& node) const {
    if (OlderVersion(KubeletOf(node), kubelet_))
      return absl::StrCat("on ", KubeletOf(node), ", while others are on ", kubelet_);
    const Object& newest = *pools_.at(CloudPoolOf(node)).newest;
    for (const auto& [key, meaning] : kUniformLabels) {
      const absl::string_view own = UniformValueOf(node, key);
      const absl::string_view other = UniformValueOf(newest, key);
      if (!own.empty() && !other.empty() && own != other)
        return absl::StrCat("on ", meaning, " ", own, ", while others are on ", other);
    }
    return "";
  }

  bool IsExcludedByEks(const Object& node) const {
    return FindLabel(node.record(), kEksGroupLabel) != nullptr &&
           FindLabel(node.record(), kEksUpdateLabel) != nullptr &&
           !pools_.at(CloudPoolOf(node)).all_excluded;
  }

 private:
  struct CloudPool {
    const Object* newest = nullptr;
    bool all_excluded = true;
  };

  // With --pool-label, a group can span several of the cloud's pools, whose images may differ.
  static std::string CloudPoolOf(const Object& node) {
    return absl::StrCat(LabelOf(node.record(), kEksGroupLabel),
                        LabelOf(node.record(), kAksPoolLabel));
  }

  // AKS reimages a Node without recreating it, but its image versions sort by date.
  static std::pair<absl::string_view, int64_t> Rank(const Object& node) {
    const absl::string_view image = UniformValueOf(node, kAksImageLabel);
    return {image.substr(image.rfind('-') + 1), node->created()};
  }

  std::string kubelet_;
  std::map<std::string, CloudPool> pools_;
};

// Reports why the Node is outdated, if it is, and returns whether it is up to date.
bool CheckUpToDate(const Object& node, const Expected& expected, const Reference& reference,
                   Findings& findings) {
  const std::string& version = KubeletOf(node);
  if (!expected.any_version && !SatisfiesVersion(version, expected.version)) {
    if (version.empty()) {
      findings.AddAboutMachine(codes::kVersionUnknown, node.record(), "without a kubelet version")
          .set_blocks(node.As<Node>().ready());
    } else {
      findings.AddAboutMachine(codes::kMachinesOutdated, node.record(),
                               absl::StrCat("on ", version, ", not ", expected.version));
    }
    return false;
  }
  if (std::string why = expected.why_outdated ? expected.why_outdated(node) : ""; !why.empty()) {
    findings.AddAboutMachine(codes::kMachinesOutdated, node.record(), std::move(why));
    return false;
  }
  if (CheckMarkedForReplacement(node.record(), &node, findings)) return false;
  if (!expected.uniform) return true;
  if (reference.IsExcludedByEks(node)) {
    findings.AddAboutMachine(codes::kMachinesOutdated, node.record(),
                             absl::StrCat("marked for replacement (", kEksUpdateLabel, ")"));
    return false;
  }
  std::string difference = reference.DifferenceOf(node);
  if (difference.empty()) return true;
  findings.AddAboutMachine(codes::kNodesDiffer, node.record(), std::move(difference))
      .Hint("finish the pool's update; if the difference is intended, pass --ignore NODES_DIFFER");
  return false;
}

// Reports why the Node is not in service, if it is not, and returns its stage.
v1::Machine::Stage CheckStage(const Object& node, Findings& findings) {
  const auto& state = node.As<Node>();
  const auto report = [&](const Code& code, std::string condition) -> Finding& {
    return findings.AddAboutMachine(code, node.record(), std::move(condition))
        .Hint(KubectlCommand("describe", node.record()));
  };
  if (node->deleting_since() != 0) {
    report(codes::kMachineDeleting, "being deleted").Since(TimeIfKnown(node->deleting_since()));
    return v1::Machine::DELETING;
  }
  if (LabelOf(node.record(), kAksUpgradeStatusLabel) == "Quarantined") {
    findings
        .AddAboutMachine(codes::kMachineFailed, node.record(), "quarantined after a failed drain")
        .SetState(v1::STALLED)
        .Hint("unblock the pods that could not be evicted, and run the pool's upgrade again");
    return v1::Machine::FAILED;
  }
  if (HasTaint(node, kScaleDownTaint)) {
    report(codes::kMachineDeleting, "being removed by the cluster autoscaler");
    return v1::Machine::DELETING;
  }
  if (!state.ready()) {
    report(codes::kNodeNotReady, "not ready")
        .Since(TimeIfKnown(state.since()))
        .Quote(state.message());
    return v1::Machine::UNHEALTHY;
  }
  const v1::Machine::Stage stage = CheckUsable(node.record(), node, findings);
  if (!state.cordoned()) return stage;
  // A cordon is the only sign that a cloud is draining the Node.
  report(codes::kNodeCordoned, "cordoned")
      .Since(TimeIfKnown(state.cordoned_since()))
      .SetState(v1::PROGRESSING);
  return v1::Machine::DRAINING;
}

std::optional<absl::Time> StageSince(const Node& node, v1::Machine::Stage stage) {
  if (!node.ready() || stage == v1::Machine::READY || stage == v1::Machine::JOINING)
    return TimeIfKnown(node.since());
  return TimeIfKnown(node.cordoned_since());
}

// The cluster does not record a desired size. A cordon does not shrink a group, so a cordoned Node
// still counts, unless it is outdated and an up-to-date one could be its replacement.
int DesiredCount(const Findings& findings) {
  int cordoned = 0;
  int cordoned_outdated = 0;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.stage != v1::Machine::DRAINING) continue;
    ++cordoned;
    cordoned_outdated += machine.up_to_date ? 0 : 1;
  }
  const v1::Counts& counts = findings.counts;
  const int replaced = std::min(cordoned_outdated, counts.up_to_date());
  return std::max(1, counts.total() - counts.deleting() + cordoned - replaced);
}

}  // namespace

std::string MinorOf(absl::string_view version) {
  const auto parsed = Version::Parse(version);
  if (!parsed || parsed->numbers.size() < 2) return "";
  return absl::StrCat(parsed->numbers[0], ".", parsed->numbers[1]);
}

// Old image versions are dates too, so a date counts as a suffix only after a version.
absl::string_view WithoutPatchDate(absl::string_view image) {
  constexpr absl::string_view kDate = "-0000.00.00";
  if (!EndsLike(image, kDate)) return image;
  const absl::string_view base = image.substr(0, image.size() - kDate.size());
  return base.find('.') == absl::string_view::npos ? image : base;
}

std::vector<uint64_t> ImageHashesOf(const View::Objects& members) {
  std::set<uint64_t> hashes;
  for (const Object* node : members) {
    uint64_t hash = 0;
    for (const auto& [key, meaning] : kUniformLabels)
      hash = 31 * hash + StableHash(UniformValueOf(*node, key));
    hashes.insert(hash);
  }
  return {hashes.begin(), hashes.end()};
}

std::string KubeletMinorOf(const Object& node) { return MinorOf(KubeletOf(node)); }

Findings JudgeNodes(const View::Objects& members, const Expected& expected) {
  // Where a spec shows that a Node is outdated, the others are not compared with it.
  View::Objects comparable = members;
  std::erase_if(comparable, [&expected](const Object* node) {
    return expected.why_outdated && (!SatisfiesVersion(KubeletOf(*node), expected.version) ||
                                     !expected.why_outdated(*node).empty());
  });
  const Reference reference(comparable);
  Findings findings;
  for (const Object* node : members) {
    const bool up_to_date = CheckUpToDate(*node, expected, reference, findings);
    const v1::Machine::Stage stage = CheckStage(*node, findings);
    findings.CountMachine(
        {.record = &node->record(),
         .pool = expected.pool.empty() ? absl::string_view((*node)->owner().name()) : expected.pool,
         .stage = stage,
         .since = StageSince(node->As<Node>(), stage),
         .up_to_date = up_to_date,
         .version = KubeletOf(*node),
         .node = (*node)->name(),
         .zone = ZoneOf(node->record()),
         .size = InstanceTypeOf(node->record()),
         .node_object = node});
  }
  findings.counts.set_desired(DesiredCount(findings));
  if (!members.empty()) findings.role = RoleOf(members[0]->record());
  return findings;
}

Findings JudgePlainNodes(View& view, const View::Objects& members, const std::string& requested) {
  Findings of_control_plane;
  const std::string control_plane = ControlPlaneMinor(view, !requested.empty(), of_control_plane);
  const std::string desired_version = requested.empty() ? control_plane : requested;
  Findings findings = JudgeNodes(members, {.version = desired_version});
  for (Finding& finding : of_control_plane.all) findings.all.push_front(std::move(finding));
  findings.versions.control_plane = control_plane;
  if (!desired_version.empty()) findings.versions.desired = {desired_version};
  return findings;
}

}  // namespace rollcall::nodes
