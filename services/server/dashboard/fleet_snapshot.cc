#include "services/server/dashboard/fleet_snapshot.h"

#include "services/providers/common/node_groups.h"

namespace rollcall {

FleetSnapshot TakeFleetSnapshot(Engine& engine, const AccessScope& access, absl::Time now) {
  FleetSnapshot snapshot{.time = now, .support_dates = &engine.support_dates()};
  const auto is_allowed = [&access](const Source& source, const Object& pool) {
    return access.Allows(source.name(), pool.record());
  };
  engine.pools().ForEachAfter(
      "", [&](const std::string& /*position*/, const Source& source, const Object& pool) {
        if (is_allowed(source, pool) && !pool.pool_entry()->verdict().listed_elsewhere() &&
            !nodes::IsListedAsCloudPool(source, pool.record(), is_allowed))
          snapshot.pools.push_back(
              {pool.pool_entry(), pool->category() == v1::Record::CATEGORY_CLUSTER});
        return true;
      });
  for (const auto& [name, source] : engine.fleet().sources()) {
    if (!access.AllowsSource(name)) continue;
    for (const Object* cluster : source.Lookup(keys::OfKind(kFleetCluster))) {
      if (cluster->pool_entry() != nullptr && is_allowed(source, *cluster))
        snapshot.fleet_clusters.push_back({name, cluster->shared_record(), cluster->pool_entry()});
    }
    snapshot.sources.push_back({.name = name,
                                .connected = engine.collectors().IsConnected(name),
                                .fresh = !source.IsSilent(now),
                                .last_heard = source.LastHeard(),
                                .gaps = source.state().gaps()});
  }
  if (access.AllowsEverything())
    snapshot.service = {engine.statistics(), engine.waits().open(), engine.health().ok(),
                        engine.revision()};
  return snapshot;
}

}  // namespace rollcall
