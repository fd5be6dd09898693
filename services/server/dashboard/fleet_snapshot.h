#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/engine/engine.h"

namespace rollcall {

// A snapshot of the part of the fleet that one reader may see. It is cheap to take on the engine
// thread, and can then be searched and formatted on another thread.
struct FleetSnapshot {
  struct Pool {
    std::shared_ptr<const PoolEntry> pool_entry;
    bool is_cluster = false;

    const v1::Verdict& verdict() const { return pool_entry->verdict(); }
  };
  struct FleetCluster {
    std::string source;
    std::shared_ptr<const v1::Record> record;
    std::shared_ptr<const PoolEntry> pool_entry;
  };
  struct Source {
    std::string name;
    bool connected = false;
    bool fresh = false;
    absl::Time last_heard;
    int64_t gaps = 0;
  };
  // These values cover all sources, so only a reader with unrestricted access gets them.
  struct Service {
    Statistics statistics;
    size_t open_waits = 0;
    bool healthy = false;
    Revision revision = 0;
  };

  absl::Time time;
  std::vector<Pool> pools;  // In the order of ListPools.
  std::vector<FleetCluster> fleet_clusters;
  const SupportDates* support_dates = nullptr;
  std::vector<Source> sources;
  std::optional<Service> service;
};

FleetSnapshot TakeFleetSnapshot(Engine& engine, const AccessScope& access, absl::Time now);

}  // namespace rollcall
