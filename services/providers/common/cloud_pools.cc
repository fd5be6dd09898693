#include "services/providers/common/cloud_pools.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/lag.h"
#include "services/providers/common/node.h"
#include "services/providers/common/plain_nodes.h"
#include "services/providers/common/providers.h"

namespace rollcall::clouds {
namespace {

// The Nodes in files belong to their only cluster, unless provider IDs show otherwise. With several
// clusters, only provider IDs can tell.
std::optional<ClusterNodes> FindNodesInFiles(View& view, const Object& object, Kind cluster_kind,
                                             Findings& findings) {
  if (view.CountAll(nodes::kNode) == 0) return std::nullopt;
  const auto is_elsewhere = [&object](const Object* other) {
    return CloudCluster::Of("", other->record()) != CloudCluster::Of("", object.record());
  };
  const View::Objects clusters = view.PeekAt(keys::OfKind(cluster_kind));
  const bool is_only_cluster =
      clusters.size() == view.CountAll(cluster_kind) && absl::c_none_of(clusters, is_elsewhere) &&
      absl::c_none_of(view.PeekAt(keys::OfKind(KindOf(object.record()))), is_elsewhere);
  const auto provider_id_of = [&providers = view.providers()](const Object& each) {
    for (const LinkKey& key : providers.LinkKeys(each)) {
      if (key.type == LinkKey::kProviderId) return key.value;
    }
    return std::string();
  };
  const auto cluster = absl::c_find_if_not(clusters, is_elsewhere);
  const std::string id = cluster != clusters.end() ? provider_id_of(**cluster) : "";
  ClusterNodes found{.source = {.view = &view}};
  if (id.empty()) return is_only_cluster ? std::optional(found) : std::nullopt;

  const auto is_in_cluster = [=](const Object& node) {
    const std::string of_node = provider_id_of(node);
    return of_node == id || (of_node.empty() && is_only_cluster);
  };
  const size_t count = found.Where(is_in_cluster).size();
  if (count < view.CountAll(nodes::kNode)) found.is_in_cluster = is_in_cluster;
  if (count > 0) return found;
  if (is_only_cluster) {
    findings
        .Add(codes::kMissingFromFile,
             "the provider IDs show that the Nodes in the files are not those of " +
                 object->cluster())
        .Hint("save them again with the cluster's own --context");
  }
  return std::nullopt;
}

// Its own rule waits for the pool's controller to notice an upgrade, which may be minutes later.
void CheckKubelets(const std::string& version, Findings& findings) {
  const std::vector<MachineFinding> machines = std::exchange(findings.machines, {});
  const int desired = findings.counts.desired();
  findings.counts.Clear();
  findings.counts.set_desired(desired);
  for (MachineFinding machine : machines) {
    if (machine.up_to_date && !machine.version.empty() && !SameVersion(machine.version, version)) {
      machine.up_to_date = false;
      findings.AddAboutMachine(codes::kMachinesOutdated, *machine.record,
                               absl::StrCat("on ", machine.version, ", not ", version));
    }
    findings.CountMachine(machine);
  }
}

// Returns the providers whose pools could be read.
std::vector<const Provider*> JudgeOtherPools(View& view, const ClusterNodes& nodes,
                                             const std::string& version, Findings& findings) {
  std::vector<const Provider*> providers;
  View& inside = *nodes.source.view;
  for (const auto& [provider, info] : view.providers().kinds()) {
    if (!info.extends_cloud_clusters || nodes.is_in_cluster || !inside.IsAvailable(info.kind(), ""))
      continue;
    providers.push_back(provider);
    for (const Object* pool : inside.All(info.kind(), "")) {
      Findings part = provider->Judge(inside, *pool);
      if (!view.Includes(*pool, part.role)) continue;
      if (nodes.source.restricted) KeepOnlyCodes(*pool, nodes.source.name, part);
      CheckKubelets(version, part);
      findings.Merge(std::move(part));
    }
  }
  return providers;
}

}  // namespace

void KeepOnlyCodes(const Object& pool, const std::string& source, Findings& findings) {
  Findings codes_only;
  for (const Finding& finding : findings.all) {
    if (!finding.blocks() || !findings.IsShown(finding)) continue;
    const std::string name = ShortName(pool.record());
    codes_only.Add(finding.code(), absl::StrCat(name, " reports ", finding.code().name))
        .SetState(finding.state())
        .Since(finding.since())
        .Hint(absl::StrCat("rollcall status ", ShellQuote(name), " --source ", ShellQuote(source)));
  }
  findings.all = std::move(codes_only.all);
}

std::string NameOf(const Object& pool) {
  return ShortName(pool->kind(), pool->cluster() + "/" + pool->name());
}

View::Objects InClusterOf(View& view, Kind kind, const Object& object) {
  View::Objects found = view.InCluster(kind, object->namespace_(), object->cluster());
  std::erase_if(found, [&](const Object* o) { return (*o)->location() != object->location(); });
  return found;
}

View::Objects ClusterNodes::Where(const std::function<bool(const Object& node)>& keep) const {
  return source.view->Where(nodes::kNode, "", [&](const Object& node) {
    return keep(node) && (!is_in_cluster || is_in_cluster(node));
  });
}

View::Objects ClusterNodes::WithLabel(absl::string_view key, absl::string_view value) const {
  return Where([&](const Object& node) { return LabelOf(node.record(), key) == value; });
}

std::optional<ClusterNodes> FindNodes(View& view, const Object& object, Kind cluster_kind,
                                      Findings& findings) {
  const View::NodeSource source = view.NodeSourceOf(object);
  if (source.view != nullptr && (source.required || nodes::AreNodesAvailable(*source.view)))
    return ClusterNodes{source};
  if (source.contradicted) {
    findings
        .Add(codes::kNotWatched, absl::StrCat("the kubeconfig context ", source.name,
                                              " is for another cluster than ", object->cluster()))
        .Hint("choose the cluster's own --context");
    return std::nullopt;
  }
  if (source.required) {
    findings
        .Add(codes::kSourceNotFound,
             absl::StrCat("source ", source.name,
                          ", which has this cluster's Nodes, has not connected"))
        .Hint("start its collector, or remove the service's --link");
    return std::nullopt;
  }
  if (std::optional<ClusterNodes> found = FindNodesInFiles(view, object, cluster_kind, findings))
    return found;
  findings.has_unseen_nodes = true;
  findings
      .Add(codes::kEvidenceLimited,
           "Nodes were not checked, and a pool's version can be ahead of its nodes'")
      .Hint(view.IsComplete(cluster_kind)
                ? "add --context; with a service, run a collector in the cluster and see 'rollcall "
                  "sources'"
                : "add the output of 'kubectl get nodes -o yaml', for one cluster at a time");
  return std::nullopt;
}

std::string TargetVersion(const View& view, const std::string& pool_version,
                          const std::string& control_plane) {
  const std::string& requested = view.requested_version();
  const bool asked_for_another = !requested.empty() && SameVersion(pool_version, requested) &&
                                 !SameVersion(control_plane, requested);
  // The control plane's version may be an alias, such as "1.32", of the pool's.
  return control_plane.empty() || asked_for_another || SatisfiesVersion(pool_version, control_plane)
             ? pool_version
             : control_plane;
}

Finding* CheckSize(const Object& pool, int desired, Findings& findings) {
  v1::Counts& counts = findings.counts;
  counts.set_desired(std::max(desired, counts.up_to_date_and_ready()));
  const auto present = absl::c_count_if(findings.machines, [](const MachineFinding& machine) {
    return machine.stage != v1::Machine::DELETING;
  });
  if (present >= desired) return nullptr;
  return &findings
              .Add(codes::kMachinesMissing, absl::StrCat(NameOf(pool), " has ", present, " of its ",
                                                         Pluralize(desired, "Node")))
              .About(pool.record());
}

void MarkUncounted(int desired, Findings& findings) {
  findings.capacity.shares.emplace().emplace_back().set_uncounted(desired != 0);
}

bool ReportLag(const Object& pool, const std::string& target, Findings& findings) {
  const v1::Lag& lag = *findings.lag;
  const bool blocks = SameVersion(target, findings.versions.control_plane);
  findings
      .Add(codes::kMachinesOutdated, absl::StrCat(NameOf(pool), " is ", FormatLagSize(lag),
                                                  " behind its control plane: ", lag.pool_version(),
                                                  ", not ", lag.control_plane_version()))
      .About(pool.record())
      .Since(FromProto(lag.since()))
      .Quote(lag.at_least() ? "the lag may have begun earlier" : "")
      .set_blocks(blocks);
  return blocks;
}

bool IsLagSettled(const std::string& pool_version, const Findings& findings) {
  const std::string& control_plane = findings.versions.control_plane;
  return OlderVersion(pool_version, control_plane) ||
         absl::c_any_of(findings.machines, [&](const MachineFinding& machine) {
           return machine.stage == v1::Machine::READY &&
                  OlderVersion(machine.version, control_plane);
         });
}

void ReportNoCluster(View& view, const Object& pool, Kind cluster_kind, absl::string_view command,
                     Findings& findings) {
  findings
      .Add(view.IsComplete(cluster_kind) ? codes::kNotListed : codes::kEvidenceLimited,
           absl::StrCat("the cluster of ", NameOf(pool),
                        " was not found, so the pool may be behind its control plane"))
      .About(pool.record())
      .Hint(absl::StrCat("add the output of '", command, "'"));
}

void JudgeRestOfCluster(View& view, const Object& cluster, const std::optional<ClusterNodes>& nodes,
                        const ListedPools& listed, absl::string_view automatic,
                        Findings& findings) {
  std::set<absl::string_view> names;
  for (const Object* pool : listed.pools) names.insert((*pool)->name());
  const std::string version = findings.versions.control_plane;
  std::vector<const Provider*> providers;
  if (nodes && !version.empty()) {
    findings.covers_all_nodes = true;
    providers = JudgeOtherPools(view, *nodes, version, findings);
    const View::Objects others = nodes->Where([&](const Object& node) {
      // A virtual kubelet is no machine, and has a version of its own.
      return !names.contains(LabelOf(node.record(), listed.label)) &&
             LabelOf(node.record(), "type") != "virtual-kubelet" &&
             view.Includes(node, nodes::RoleOf(node.record())) &&
             absl::c_none_of(providers, [&](const Provider* provider) {
               return provider->OwnsNode(*nodes->source.view, node);
             });
    });
    if (!others.empty())
      findings.Merge(nodes::JudgeNodes(others, {.version = version, .uniform = false}));
  }
  if (findings.machines.empty() && findings.versions.reported.empty()) {
    // A role or an exclusion that leaves nothing to check is probably a mistake.
    const bool is_filtered =
        !listed.pools.empty() && absl::c_none_of(listed.pools, [&view](const Object* pool) {
          return view.Includes(*pool, "worker");
        });
    if (is_filtered || listed.pools.empty()) {
      findings
          .Add(is_filtered ? codes::kNotFound : codes::kEvidenceLimited,
               ShortName(cluster.record()) +
                   (is_filtered ? " has no pool that matches the role and is not excluded"
                                : " has no pools, so only its control plane was checked"))
          .About(cluster.record());
    }
  }
  if (automatic.empty() || !providers.empty()) return;
  findings
      .Add(codes::kEvidenceLimited,
           absl::StrCat(ShortName(cluster.record()), " has ", automatic,
                        " on, and its Karpenter pools cannot be seen, so ",
                        nodes ? "only their Nodes were checked" : "their nodes were not checked"))
      .About(cluster.record())
      .Hint("let Rollcall read the cluster's Nodes, NodePools and NodeClaims");
}

}  // namespace rollcall::clouds
