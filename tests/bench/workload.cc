#include "tests/bench/workload.h"

#include <absl/algorithm/container.h>

namespace rollcall::bench {

void SendPools(const ObjectTemplate& object_template, FakeCollectors& collectors) {
  for (int source = 0; source < kSources; ++source) {
    std::vector<v1::Record> records = {object_template.Cluster()};
    for (int pool = source * kPoolsInSource; pool < (source + 1) * kPoolsInSource; ++pool)
      absl::c_move(object_template.Pool(pool), std::back_inserter(records));
    collectors.Prepare(source, records);
  }
  collectors.Send();
  collectors.Await();
}

std::vector<v1::Record> Wave(const ObjectTemplate& object_template, int source, int stage) {
  std::vector<v1::Record> records;
  for (int pool = source * kPoolsInSource; pool < (source + 1) * kPoolsInSource; ++pool) {
    for (int machine = 0; machine < kPoolSize; ++machine)
      records.push_back(object_template.Machine(pool, machine, stage));
  }
  return records;
}

void AwaitFirstPool(const testing::TestService& service) {
  const testing::Outcome outcome =
      service.RunClient("wait md/" + ObjectTemplate::PoolName(0) + " --source s0");
  if (outcome.code != 0) throw std::runtime_error("the pool is not ready: " + outcome.out);
}

}  // namespace rollcall::bench
