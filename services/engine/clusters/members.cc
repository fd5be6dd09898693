#include "services/engine/clusters/members.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/providers/common/node.h"
#include "services/providers/common/server_version.h"

namespace rollcall {
namespace {

bool Has(const Source& source, Kind kind) { return !source.Lookup(keys::OfKind(kind)).empty(); }

bool HasAny(const Source& source, const Providers& providers, bool (*is_wanted)(const KindInfo&)) {
  return absl::c_any_of(providers.kinds(), [&](const Providers::Entry& entry) {
    return is_wanted(entry.info) && Has(source, entry.info.kind());
  });
}

// False if the collector leaves Nodes out, or has never had the permission to list them.
bool ReadsNodes(const v1::SourceState& state) {
  return absl::c_any_of(state.listed(),
                        [](const v1::Scope& scope) { return Overlaps(scope, nodes::kNode, ""); }) ||
         absl::c_any_of(state.coverage().scopes(), [](const v1::ScopeCoverage& entry) {
           return Overlaps(entry.scope(), nodes::kNode, "") &&
                  entry.status() != v1::ScopeCoverage::FORBIDDEN;
         });
}

bool FileShowsCluster(const Source& source, const Providers& providers, bool manages) {
  if (source.node_count() > 0) return true;
  // The pools of a provider that manages clusters are not those of the cluster that they are in.
  return !manages && (Has(source, nodes::kServerVersion) ||
                      absl::c_any_of(providers.kinds(), [&](const Providers::Entry& entry) {
                        const KindInfo& kind = entry.info;
                        return (kind.category == v1::Record::CATEGORY_POOL ||
                                kind.category == v1::Record::CATEGORY_CLUSTER) &&
                               !kind.declared && !providers.ManagesClusters(entry.provider) &&
                               Has(source, kind.kind());
                      }));
}

}  // namespace

v1::FleetClusterPayload PayloadOf(const v1::Record& fleet_cluster) {
  v1::FleetClusterPayload payload;
  payload.ParseFromString(fleet_cluster.payload());
  return payload;
}

uint64_t IdentityHashOf(const Source& source) {
  const std::string& identity = source.state().identity();
  return StableHash(source.IsComplete() && !identity.empty() ? identity
                                                             : "source " + source.name());
}

std::vector<const Object*> ManagedClustersOf(const Source& source, const Providers& providers) {
  std::vector<const Object*> clusters;
  for (const Providers::Entry& entry : providers.kinds()) {
    if (entry.info.is_managed_cluster())
      absl::c_copy(source.Lookup(keys::OfKind(entry.info.kind())), std::back_inserter(clusters));
  }
  return clusters;
}

std::optional<bool> IsWatchedCluster(const Source& source, const Providers& providers) {
  if (HasAny(source, providers, [](const KindInfo& kind) { return !kind.in_kubernetes(); }))
    return false;
  const v1::SourceState& state = source.state();
  const bool manages =
      HasAny(source, providers, [](const KindInfo& kind) { return kind.is_managed_cluster(); });
  if (!source.IsComplete()) return FileShowsCluster(source, providers, manages);
  if (!state.coverage().discovered()) {
    // A cluster that has never been readable must still hold back its wave.
    if (state.listed().empty() && !state.endpoint().empty()) return true;
    return std::nullopt;
  }
  if (ReadsNodes(state)) return true;
  return !manages && absl::c_any_of(state.coverage().scopes(), [&](const v1::ScopeCoverage& entry) {
    const auto kind = providers.Describe({entry.scope().group(), entry.scope().kind()});
    return kind && kind->in_kubernetes();
  });
}

const Object* FindSelfDescription(const Source& source, const Providers& providers) {
  for (const Providers::Entry& entry : providers.kinds()) {
    if (entry.info.cluster_provider.empty() || entry.info.is_managed_cluster()) continue;
    const auto found = source.Lookup(keys::OfKind(entry.info.kind()));
    if (!found.empty()) return found[0];
  }
  return nullptr;
}

const v1::Record& SubjectOf(const Source& source, const Object& object,
                            const Providers& providers) {
  if (!IsFleetCluster(object.record())) return object.record();
  const std::string& uid = object.As<v1::FleetClusterPayload>().members(0).uid();
  const Object* subject =
      uid.empty() ? FindSelfDescription(source, providers) : source.FindByUid(uid);
  return subject != nullptr ? subject->record() : object.record();
}

bool IsInCluster(const v1::Record& pool, const v1::Record* managed) {
  if (managed == nullptr) return pool.cluster().empty();
  return pool.cluster() == managed->cluster() && pool.namespace_() == managed->namespace_() &&
         pool.location() == managed->location();
}

bool HasName(const v1::FleetClusterPayload& cluster, const std::string& name,
             const AccessScope& access) {
  return absl::c_any_of(cluster.members(), [&](const ClusterMember& member) {
    return member.name() == name && access.AllowsSource(member.source());
  });
}

bool IsSeenThrough(const v1::FleetClusterPayload& cluster, const std::string& patterns,
                   const AccessScope& access) {
  return absl::c_any_of(cluster.members(), [&](const ClusterMember& member) {
    return MatchesSource(patterns, member.source()) && access.AllowsSource(member.source());
  });
}

}  // namespace rollcall
