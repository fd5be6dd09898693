#include "services/engine/verdicts/conditions.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/engine/rollouts/workload_baselines.h"
#include "services/engine/verdicts/target_nodes.h"
#include "services/providers/common/daemon_pods.h"
#include "services/providers/common/node.h"

namespace rollcall {
namespace {

// Each is checked on every Node, on the thread that every caller shares.
constexpr int kMaxOfEachCondition = 20;

bool IsKey(absl::string_view text) {
  return !text.empty() && absl::c_all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_./", c);
  });
}

std::pair<std::string, std::string> SplitAt(char separator, const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

void ReportUnknown(const std::string& what, const Unavailability& why, Findings& findings) {
  findings.Add(codes::kNodesNotVisible, absl::StrCat(what, " cannot be checked: ", why.cause))
      .Hint(why.hint);
}

void CheckNode(const Conditions& conditions, const Object& node, Findings& findings) {
  const auto& state = node.As<nodes::Node>();
  const auto report = [&](const Code& code, std::string condition) {
    findings.AddAboutMachine(code, node.record(), std::move(condition))
        .Hint(KubectlCommand("describe", node.record()));
  };
  for (const std::string& key : conditions.no_taints) {
    const auto has_key = [&key](const nodes::Taint& taint) { return taint.key() == key; };
    if (nodes::HasTaint(node, key) || absl::c_any_of(state.all_taints(), has_key))
      report(codes::kNodeTainted, "tainted " + key);
  }
  for (const auto& [key, wanted] : conditions.labels) {
    const std::string* value = FindLabel(node.record(), key);
    if (value == nullptr || (wanted && *value != *wanted))
      report(codes::kNodeLabelMissing,
             absl::StrCat("missing the label ", key, wanted ? "=" + *wanted : ""));
  }
  for (const auto& [type, status] : conditions.node_conditions) {
    const std::string prefix = type + "=";
    const auto found = absl::c_find_if(state.conditions(), [&prefix](const std::string& each) {
      return absl::StartsWithIgnoreCase(each, prefix);
    });
    if (state.conditions().empty() && state.ready()) {
      ReportUnknown("Node conditions",
                    {"an older collector read the Nodes", "upgrade the collector"}, findings);
    } else if (found == state.conditions().end()) {
      report(codes::kNodeConditionUnmet, "missing the condition " + type);
    } else if (found->substr(prefix.size()) != status) {
      report(codes::kNodeConditionUnmet, absl::StrCat("reporting ", *found, ", not ", status));
    }
  }
}

void CheckDaemonSet(const TargetNodes& target, const std::string& ns, const std::string& name,
                    Findings& findings) {
  View& cluster = target.cluster;
  const std::string what = absl::StrCat("daemonset/", ns, "/", name);
  if (const auto why =
          WhyUnavailable(cluster.PeekFreshness(workloads::kDaemonSet, ns), "daemonsets"))
    return ReportUnknown(what, *why, findings);
  const Object* daemon_set = cluster.Find(workloads::kDaemonSet, ns, name);
  if (daemon_set == nullptr) {
    findings.Add(codes::kNotFound, what + " was not found").Hint("kubectl get daemonsets -A");
    return;
  }
  const Freshness pods = DemandPods(cluster, workloads::kDaemonPod, ns,
                                    daemon_set->As<workloads::DaemonSet>().selector());
  if (const auto why = WhyUnavailable(pods, "pods")) return ReportUnknown(what, *why, findings);
  if (pods.status == Freshness::kListing) {
    findings.Add(codes::kNotListed,
                 absl::StrCat("the pods of ", what, " have not been listed yet"));
    return;
  }
  workloads::CheckDaemonPods(cluster, *daemon_set, target.nodes, findings);
}

// The Deployments, StatefulSets and DaemonSets that have fewer available pods than they want.
// Returns nullopt if they cannot be read yet.
std::optional<View::Objects> FindUnavailable(View& cluster, Findings& findings) {
  View::Objects unavailable;
  bool is_listed = true;
  bool any_in_file = false;
  for (const Kind kind : workloads::kWorkloadKinds) {
    const Freshness freshness = cluster.PeekFreshness(kind, "");
    if (freshness.status == Freshness::kNotInFile) continue;
    any_in_file = true;
    if (const auto why = WhyUnavailable(freshness, absl::AsciiStrToLower(kind.name) + "s")) {
      ReportUnknown("workloads", *why, findings);
      return std::nullopt;
    }
    is_listed &= freshness.status != Freshness::kListing;
    const auto is_unavailable = [&cluster](const Object& object) {
      return object->deleting_since() == 0 &&
             (!object->problem().empty() || !cluster.providers()
                                                 .ReplicasOf(object)
                                                 .value_or(workloads::Replicas())
                                                 .IsAvailable());
    };
    absl::c_copy(cluster.Where(kind, "", is_unavailable), std::back_inserter(unavailable));
  }
  if (!any_in_file) {
    ReportUnknown(
        "workloads",
        {"the input has none", "add the output of 'kubectl get deploy,sts,ds -A -o yaml'"},
        findings);
  } else if (!cluster.WatchesAllNamespaces(workloads::kDeployment)) {
    findings
        .Add(codes::kEvidenceLimited,
             "workloads were checked only in the namespaces that the collector watches")
        .Hint("run the collector without -n");
  }
  return is_listed && any_in_file ? std::optional(unavailable) : std::nullopt;
}

void ReportWorkloads(const Providers& providers, const Code& code, const View::Objects& objects,
                     absl::string_view when, Findings& findings) {
  if (objects.empty()) return;
  const auto name_of = [](const Object* object) {
    return ShortName((*object)->kind(), workloads::NamespacedName(object->record()));
  };
  Finding& finding = findings.Add(
      code, objects.size() == 1
                ? absl::StrCat(name_of(objects[0]), " is unavailable, and was ", when)
                : absl::StrCat(objects.size(), " workloads are unavailable, and were ", when));
  finding.Hint(KubectlCommand("describe", objects[0]->record()));
  for (const Object* object : objects) {
    const workloads::Replicas replicas =
        providers.ReplicasOf(*object).value_or(workloads::Replicas());
    finding.About(object->record())
        .Quote(absl::StrCat(name_of(object), ": ", replicas.available, " of ",
                            Pluralize(replicas.desired, "pod"), " available"));
  }
}

v1::WorkloadBaseline BaselineOf(const View::Objects& unavailable, absl::Time now) {
  v1::WorkloadBaseline baseline;
  baseline.set_began(absl::ToUnixMillis(now));
  for (const Object* object : unavailable) baseline.add_unavailable(StableHash((*object)->uid()));
  return baseline;
}

// Moves the workloads that were available at `baseline` from `excused` to `broken`.
void KeepExcused(const v1::WorkloadBaseline& baseline, View::Objects& excused,
                 View::Objects& broken) {
  const absl::flat_hash_set<uint64_t> unavailable(baseline.unavailable().begin(),
                                                  baseline.unavailable().end());
  const auto first_broken = absl::c_stable_partition(excused, [&](const Object* object) {
    return (*object)->created() * 1000 > baseline.began() ||
           unavailable.contains(StableHash((*object)->uid()));
  });
  broken.insert(broken.end(), first_broken, excused.end());
  excused.erase(first_broken, excused.end());
}

WorkloadBaselineMap CheckWorkloads(const Conditions& conditions, View& cluster,
                                   const PoolState& pool_state, Findings& findings) {
  std::optional<View::Objects> excused = FindUnavailable(cluster, findings);
  if (!excused) return {};
  const v1::WorkloadBaseline present = BaselineOf(*excused, cluster.now());

  // A rollout that has ended does not excuse what a later one breaks, so every baseline must agree.
  const auto is_recent = [&cluster](const v1::WorkloadBaseline& baseline) {
    return baseline.began() != 0 &&
           (baseline.ended() == 0 ||
            cluster.now() < absl::FromUnixMillis(baseline.ended()) + kBaselineLifetime);
  };
  View::Objects since_rollout;
  for (const v1::WorkloadBaseline* stored :
       {&pool_state.workloads(), &pool_state.next_workloads()}) {
    if (is_recent(*stored)) KeepExcused(*stored, *excused, since_rollout);
  }
  const bool has_history = is_recent(pool_state.workloads());
  const auto at_start = conditions.workloads_at_start.find(cluster.source_name());
  View::Objects since_wait;
  if (at_start != conditions.workloads_at_start.end() &&
      (!has_history || pool_state.workloads().ended() != 0))
    KeepExcused(at_start->second, *excused, since_wait);

  const Providers& providers = cluster.providers();
  ReportWorkloads(providers, codes::kWorkloadUnavailable, since_rollout,
                  "available when the rollout began", findings);
  ReportWorkloads(providers, codes::kWorkloadUnavailable, since_wait,
                  "available when the wait began", findings);
  ReportWorkloads(providers, codes::kWorkloadAlreadyUnavailable, *excused,
                  has_history ? "not available when the rollout began" : "not seen to be available",
                  findings);
  return {{cluster.source_name(), present}};
}

}  // namespace

std::optional<v1::WorkloadBaseline> PresentBaseline(View& cluster) {
  Findings unreported;
  const std::optional<View::Objects> unavailable = FindUnavailable(cluster, unreported);
  return unavailable ? std::optional(BaselineOf(*unavailable, cluster.now())) : std::nullopt;
}

absl::StatusOr<Conditions> Conditions::Parse(const v1::Requirements& requirements) {
  if (std::max({requirements.no_taints_size(), requirements.node_labels_size(),
                requirements.node_conditions_size(), requirements.daemon_sets_size()}) >
      kMaxOfEachCondition)
    return InvalidArgument("each kind of condition can be given at most ", kMaxOfEachCondition,
                           " times");

  Conditions parsed{.workloads = requirements.workloads()};
  for (const std::string& key : requirements.no_taints()) {
    if (!IsKey(key)) return InvalidArgument("no-taint takes a taint's key alone, not '", key, "'");
    parsed.no_taints.push_back(key);
  }
  for (const std::string& text : requirements.node_labels()) {
    const auto [key, value] = SplitAt('=', text);
    if (!IsKey(key) || (!value.empty() && !IsKey(value)))
      return InvalidArgument("node-label takes KEY or KEY=VALUE, not '", text, "'");
    parsed.labels.emplace_back(key, key == text ? std::nullopt : std::optional(value));
  }
  for (const std::string& text : requirements.node_conditions()) {
    auto [type, status] = SplitAt('=', text);
    absl::AsciiStrToLower(&status);
    if (!IsKey(type) || (status != "true" && status != "false" && status != "unknown"))
      return InvalidArgument("node-condition takes TYPE=True, TYPE=False or TYPE=Unknown, not '",
                             text, "'");
    status[0] = absl::ascii_toupper(status[0]);
    parsed.node_conditions.emplace_back(type, status);
  }
  for (const std::string& text : requirements.daemon_sets()) {
    const auto [ns, name] = SplitAt('/', text);
    if (!IsKey(ns) || !IsKey(name) || absl::StrContains(name, '/'))
      return InvalidArgument("daemonset takes NAMESPACE/NAME, like kube-system/cilium, not '", text,
                             "'");
    parsed.daemon_sets.emplace_back(ns, name);
  }
  if (!parsed.empty() && requirements.goal() == v1::Requirements::GOAL_DELETED)
    return InvalidArgument(
        "a deleted pool has no Nodes to check; remove the conditions, or the goal");
  return parsed;
}

WorkloadBaselineMap Conditions::Check(View& view, const Object& object, const PoolState& pool_state,
                                      Findings& findings) const {
  const std::string name = ShortName(object.record());
  if (view.providers().ReplicasOf(object)) {
    findings.Add(codes::kConditionUnused,
                 name + " has no Nodes of its own, so the conditions do not apply to it");
    return {};
  }
  const TargetNodes target = TargetNodes::Of(view, object, findings);
  if (!target.complete) {
    ReportUnknown("the conditions",
                  {absl::StrCat("the Nodes of ", name, " are not visible"),
                   "ask about them in their own cluster, as nodegroup/NAME or 'nodes -l SELECTOR'"},
                  findings);
    return {};
  }
  for (const Object* node : target.nodes) CheckNode(*this, *node, findings);

  if (daemon_sets.empty() && !workloads) return {};
  if (!target.shows_workloads) {
    ReportUnknown("the conditions", HiddenWorkloads(target.cluster), findings);
    return {};
  }
  for (const auto& [ns, daemon_set] : daemon_sets) CheckDaemonSet(target, ns, daemon_set, findings);
  return workloads ? CheckWorkloads(*this, target.cluster, pool_state, findings)
                   : WorkloadBaselineMap();
}

}  // namespace rollcall
