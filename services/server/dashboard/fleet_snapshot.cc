#include "services/server/dashboard/fleet_snapshot.h"

namespace rollcall {

FleetSnapshot TakeFleetSnapshot(Engine& engine, const AccessScope& access, absl::Time now) {
  FleetSnapshot snapshot{.time = now};
  engine.pools().ForEachAfter(
      "", [&](const std::string& /*position*/, const Source& source, const Object& pool) {
        if (access.Allows(source.name(), pool.record()) &&
            !pool.pool_entry()->verdict().listed_elsewhere())
          snapshot.pools.push_back(
              {pool.pool_entry(), pool->category() == v1::Record::CATEGORY_CLUSTER});
        return true;
      });
  for (const auto& [name, source] : engine.fleet().sources()) {
    if (!access.AllowsSource(name)) continue;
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
