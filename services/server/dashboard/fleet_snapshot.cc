#include "services/server/dashboard/fleet_snapshot.h"

namespace rollcall {

Survey TakeSurvey(Engine& engine, const Clearance& clearance, absl::Time now) {
  Survey survey{.time = now};
  engine.pools().ForEachAfter("", [&](const std::string& /*position*/, const Source& source,
                                      const Object& pool) {
    if (clearance.Sees(source.name(), pool.record()) &&
        !pool.judgement()->verdict().listed_elsewhere())
      survey.pools.push_back({pool.judgement(), pool->category() == v1::Record::CATEGORY_CLUSTER});
    return true;
  });
  for (const auto& [name, source] : engine.fleet().sources()) {
    if (!clearance.SeesSource(name)) continue;
    survey.sources.push_back({.name = name,
                              .connected = engine.collectors().IsConnected(name),
                              .fresh = !source.IsSilent(now),
                              .last_heard = source.LastHeard(),
                              .gaps = source.state().gaps()});
  }
  if (clearance.SeesEverything())
    survey.service = {engine.statistics(), engine.waits().open(), engine.health().ok(),
                      engine.revision()};
  return survey;
}

}  // namespace rollcall
