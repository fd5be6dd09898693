#pragma once

// A fleet cluster's members are the ways in which it is seen: as an object of a source that manages
// it, such as a cloud's API, and as a Kubernetes source of its own.

#include <optional>
#include <string>
#include <vector>

#include "services/fleet/access_scope.h"
#include "services/fleet/fleet.h"
#include "services/providers/common/providers.h"

namespace rollcall {

using ClusterMember = v1::FleetClusterPayload::Member;

v1::FleetClusterPayload PayloadOf(const v1::Record& fleet_cluster);

// Equal for the sources that watch one cluster, and different after a cluster has been rebuilt.
uint64_t IdentityHashOf(const Source& source);

// The clusters that `source` manages.
std::vector<const Object*> ManagedClustersOf(const Source& source, const Providers& providers);

// Whether `source` is a Kubernetes cluster whose own machines are of interest. It is not if it only
// shows the clusters that it manages. Returns nullopt until its collector has found out.
std::optional<bool> IsWatchedCluster(const Source& source, const Providers& providers);

// The object by which the source's own cluster describes itself, such as OpenShift's
// ClusterVersion. May be null.
const Object* FindSelfDescription(const Source& source, const Providers& providers);

// The record whose uid, generation and annotations a requirement refers to: for a fleet cluster,
// that of its managed cluster or its self-description if it has one, and otherwise the object's
// own.
const v1::Record& SubjectOf(const Source& source, const Object& object, const Providers& providers);

// Whether a pool belongs to `managed`, a cluster of the same source. If that is null, whether it
// belongs to the source's own cluster.
bool IsInCluster(const v1::Record& pool, const v1::Record* managed);

// These two consider only the members whose sources the caller may read.
// Whether the cluster or one of its members has this name.
bool HasName(const v1::FleetClusterPayload& cluster, const std::string& name,
             const AccessScope& access);
// Whether any of its sources matches `patterns`. See MatchesSource().
bool IsSeenThrough(const v1::FleetClusterPayload& cluster, const std::string& patterns,
                   const AccessScope& access);

}  // namespace rollcall
