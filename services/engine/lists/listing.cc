#include "services/engine/lists/listing.h"

#include <set>

#include <absl/strings/str_format.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/clusters/members.h"
#include "services/engine/clusters/selection.h"
#include "services/providers/common/node_groups.h"

namespace rollcall {
namespace {

v1::Source Summarize(const Source& source, const Ingest& ingest, absl::Time now) {
  const v1::SourceState& state = source.state();
  v1::Source summary;
  summary.set_name(source.name());
  summary.set_connected(ingest.IsConnected(source.name()));
  summary.set_fresh(!source.IsSilent(now));
  *summary.mutable_last_heard() = ToProto(source.LastHeard());
  if (state.last_confirmed() != 0) {
    *summary.mutable_last_confirmed() = ToProto(absl::FromUnixMillis(state.last_confirmed()));
  }
  *summary.mutable_coverage() = state.coverage();
  *summary.mutable_labels() = state.labels();
  summary.set_pools(source.pool_count());
  summary.set_machines(source.machine_count());
  summary.set_nodes(source.node_count());
  summary.set_standby_collectors(ingest.StandbyCount(source.name()));
  summary.set_recorded(!source.IsComplete());
  summary.set_identity(state.identity());
  summary.set_refusal(state.refusal());
  summary.set_collector_version(state.collector_version());
  summary.set_gaps(static_cast<int32_t>(state.gaps()));
  return summary;
}

// Removes what a caller with access to only some of the source's namespaces may not see.
void Redact(const Source& source, const AccessScope& access, v1::Source& summary) {
  summary.clear_identity();
  summary.clear_nodes();
  summary.mutable_coverage()->clear_scopes();
  summary.mutable_coverage()->clear_on_demand();
  for (const v1::ScopeCoverage& entry : source.state().coverage().scopes()) {
    const std::string& ns = entry.scope().namespace_();
    if (ns.empty() || access.Allows(source.name(), ns))
      *summary.mutable_coverage()->add_scopes() = entry;
  }
  int pools = 0;
  int machines = 0;
  source.ForEachObject([&](const Object& object) {
    if (!access.Allows(source.name(), object.record())) return;
    pools += IsPool(object.record()) ? 1 : 0;
    machines += object->category() == v1::Record::CATEGORY_MACHINE ? 1 : 0;
  });
  summary.set_pools(pools);
  summary.set_machines(machines);
}

void AddLinks(const Fleet& fleet, const AccessScope& access, v1::Source& summary) {
  static constexpr const char* kEvidence[] = {"endpoint", "token issuer", "provider IDs",
                                              "provider IDs", "Node labels"};
  for (const Link& link : fleet.links().all()) {
    const CloudCluster& cluster = link.cluster;
    if ((summary.name() != link.nodes_source && summary.name() != cluster.source) ||
        !access.AllowsAllOf(link.nodes_source) || !access.Allows(cluster.source, cluster.ns))
      continue;
    const Source* cloud = fleet.FindSource(cluster.source);
    const Object* object = cloud != nullptr ? cloud->FindByUid(link.cluster_uid) : nullptr;
    if (object == nullptr) continue;
    v1::Link& added = *summary.add_links();
    added.set_status(
        static_cast<v1::Link::Status>(v1::Link::MANUAL + static_cast<int>(link.status)));
    added.set_nodes_source(link.nodes_source);
    *added.mutable_cluster() = RefTo(cluster.source, object->record());
    added.set_cluster_id(link.ClusterId());
    if (link.evidence) added.set_evidence(kEvidence[*link.evidence]);
  }
}

// Visits the pools and clusters of one source that have a verdict and that the caller may read.
void ForEachPoolOf(const Source& source, const Pools& pools, const AccessScope& access,
                   const std::function<void(const Object&)>& visit) {
  pools.ForEachAfter(source.name() + " ",
                     [&](const std::string& /*position*/, const Source& its, const Object& pool) {
                       if (&its == &source && access.Allows(source.name(), pool.record()))
                         visit(pool);
                       return &its == &source;
                     });
}

void CountPools(const Source& source, const Pools& pools, const AccessScope& access,
                v1::Source& summary) {
  ForEachPoolOf(source, pools, access, [&summary](const Object& pool) {
    if (pool->category() == v1::Record::CATEGORY_CLUSTER) {
      summary.set_clusters(summary.clusters() + 1);
    } else if (!pool.pool_entry()->verdict().listed_elsewhere()) {
      summary.set_distinct_pools(summary.distinct_pools() + 1);
    }
  });
}

void AddPools(const Fleet& fleet, const Pools& pools, const AccessScope& access,
              const Object& fleet_cluster, v1::FleetCluster& cluster) {
  const auto is_allowed = [&access](const Source& source, const Object& pool) {
    return access.Allows(source.name(), pool.record());
  };
  std::set<std::string> uids;
  for (const ClusterMember& member : fleet_cluster.As<v1::FleetClusterPayload>().members()) {
    const Source* source = fleet.FindSource(member.source());
    if (source == nullptr) continue;
    const Object* managed = source->FindByUid(member.uid());
    ForEachPoolOf(*source, pools, access, [&](const Object& pool) {
      if (pool->category() == v1::Record::CATEGORY_POOL &&
          IsInCluster(pool.record(), managed != nullptr ? &managed->record() : nullptr) &&
          !pool.pool_entry()->verdict().listed_elsewhere() &&
          !nodes::IsListedAsCloudPool(*source, pool.record(), is_allowed) &&
          uids.insert(pool->uid()).second)
        *cluster.add_pools() = CachedVerdict(*source, pool);
    });
  }
}

// A sort key that puts the worst lag first.
std::string LagSortKey(const v1::Lag& lag, const std::string& position) {
  return absl::StrFormat("%05d %d %020d %s", 99999 - lag.minors(), 9 - lag.size(),
                         lag.since().seconds(), position);
}

}  // namespace

bool IsListed(const PoolFilter& filter, const Source& source, const Object& pool,
              const v1::Record* cluster) {
  const auto matches = [&](const Source& its_source, const Object& object) {
    return filter.Matches(its_source.name(), object.record(), &object.pool_entry()->verdict(),
                          cluster);
  };
  return matches(source, pool) && !nodes::IsListedAsCloudPool(source, pool.record(), matches);
}

v1::Verdict CachedVerdict(const Source& source, const Object& pool) {
  v1::Verdict verdict = pool.pool_entry()->verdict();
  *verdict.mutable_evidence()->mutable_as_of() = ToProto(source.AsOf());
  return verdict;
}

absl::StatusOr<v1::ListPoolsResponse> ListPools(const Pools& pools,
                                                const v1::ListPoolsRequest& request,
                                                const AccessScope& access, absl::Time now) {
  ASSIGN_OR_RETURN(const PoolFilter filter, PoolFilter::Parse(request.filter(), access));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(std::string last, DecodeToken("pools", request.page_token()));
  v1::ListPoolsResponse response;
  *response.mutable_time() = ToProto(now);
  pools.ForEachAfter(std::string(last),
                     [&](const std::string& position, const Source& source, const Object& pool) {
                       if (!IsListed(filter, source, pool)) return true;
                       if (response.pools_size() == size) {
                         response.set_next_page_token(EncodeToken("pools", last));
                         return false;
                       }
                       *response.add_pools() = CachedVerdict(source, pool);
                       last = position;
                       return true;
                     });
  return response;
}

absl::StatusOr<v1::ListLagResponse> ListLag(const Pools& pools, const v1::ListLagRequest& request,
                                            const AccessScope& access, absl::Time now) {
  ASSIGN_OR_RETURN(const PoolFilter filter, PoolFilter::Parse(request.filter(), access));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string last, DecodeToken("lag", request.page_token()));
  v1::ListLagResponse response;
  *response.mutable_time() = ToProto(now);
  response.set_matched_pools(0);
  const auto cluster_key = [](const Source& source, const Object& object) {
    return std::tuple(&source, object->namespace_(), object->location(), object->cluster());
  };
  std::map<std::tuple<const Source*, std::string, std::string, std::string>, const v1::Record*>
      clusters;
  if (!request.filter().selector().empty()) {
    pools.ForEachAfter("", [&](const std::string&, const Source& source, const Object& object) {
      if (object->category() == v1::Record::CATEGORY_CLUSTER &&
          access.Allows(source.name(), object.record()))
        clusters[cluster_key(source, object)] = &object.record();
      return true;
    });
  }
  std::map<std::string, std::pair<const Source*, const Object*>> lagging;
  pools.ForEachAfter(
      "", [&](const std::string& position, const Source& source, const Object& pool) {
        const v1::Verdict& verdict = pool.pool_entry()->verdict();
        const auto cluster = clusters.find(cluster_key(source, pool));
        if (pool->category() != v1::Record::CATEGORY_POOL ||
            !IsListed(filter, source, pool, cluster == clusters.end() ? nullptr : cluster->second))
          return true;
        response.set_matched_pools(response.matched_pools() + 1);
        if (verdict.state() == v1::UNKNOWN || verdict.lag_unknown())
          response.set_unknown_pools(response.unknown_pools() + 1);
        if (verdict.has_lag()) lagging[LagSortKey(verdict.lag(), position)] = {&source, &pool};
        return true;
      });
  for (auto next = lagging.upper_bound(last); next != lagging.end(); ++next) {
    if (response.pools_size() == size) {
      response.set_next_page_token(EncodeToken("lag", std::prev(next)->first));
      break;
    }
    *response.add_pools() = CachedVerdict(*next->second.first, *next->second.second);
  }
  return response;
}

absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
    const Fleet& fleet, const Pools& pools, const Providers& providers,
    const SupportDates& support_dates, const v1::ListFleetClustersRequest& request,
    const AccessScope& access, absl::Time now) {
  ASSIGN_OR_RETURN(ClusterList list, ClusterList::Start(request, access, support_dates));
  std::map<std::string, std::pair<const Source*, const Object*>> matches;
  for (const auto& [name, source] : fleet.sources()) {
    for (const Object* cluster : source.Lookup(keys::OfKind(kFleetCluster))) {
      if (list.Matches(name, cluster->record()))
        matches[PositionOf(name, cluster->record())] = {&source, cluster};
    }
  }
  for (const auto& [position, match] : matches) {
    const auto [source, object] = match;
    if (!list.Needs(position)) continue;
    v1::FleetCluster* cluster = list.Add(source->name(), object->record(), StoredEntryOf(*object));
    if (cluster == nullptr) continue;
    *cluster->mutable_verdict()->mutable_evidence()->mutable_as_of() = ToProto(source->AsOf());
    if (request.with_pools()) AddPools(fleet, pools, access, *object, *cluster);
  }
  if (!request.page_token().empty()) return list.Finish(now);

  v1::Target target;
  target.set_kind(std::string(kFleetCluster.name));
  target.set_source(request.source());
  target.set_namespace_(request.namespace_());
  target.set_location(request.location());
  target.set_name(request.name());
  if (request.name().empty()) target.set_selector(request.selector());
  target.set_all(target.name().empty() && target.selector().empty());
  google::protobuf::RepeatedPtrField<v1::Target> targets;
  *targets.Add() = std::move(target);
  ASSIGN_OR_RETURN(const Query query, Query::Parse(targets, {}, providers, access));
  std::map<std::string, Findings> problems;
  for (const Query::Part& part : query.parts)
    problems.merge(SelectFleetClusters(fleet, providers, part, access, now).problems);
  for (const auto& [name, findings] : problems) list.AddProblems(*fleet.FindSource(name), findings);
  return list.Finish(now);
}

absl::StatusOr<v1::ListSourcesResponse> ListSources(const Fleet& fleet, const Pools& pools,
                                                    const Ingest& ingest,
                                                    const Providers& providers,
                                                    const v1::ListSourcesRequest& request,
                                                    const AccessScope& access, absl::Time now) {
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string last, DecodeToken("sources", request.page_token()));
  RETURN_IF_ERROR(access.Check(request.source(), ""));
  v1::ListSourcesResponse response;
  *response.mutable_time() = ToProto(now);
  for (auto next = fleet.sources().upper_bound(last); next != fleet.sources().end(); ++next) {
    if (!MatchesSource(request.source(), next->first) || !access.AllowsSource(next->first))
      continue;
    if (response.sources_size() == size) {
      response.set_next_page_token(EncodeToken("sources", response.sources(size - 1).name()));
      break;
    }
    v1::Source& summary = *response.add_sources() = Summarize(next->second, ingest, now);
    if (access.AllowsAllOf(next->first)) {
      providers.Summarize(next->second, summary);
      for (const std::string& other : fleet.DuplicatesOf(next->second)) {
        if (access.AllowsAllOf(other)) summary.add_same_cluster_as(other);
      }
    } else {
      Redact(next->second, access, summary);
    }
    CountPools(next->second, pools, access, summary);
    AddLinks(fleet, access, summary);
  }
  return response;
}

}  // namespace rollcall
