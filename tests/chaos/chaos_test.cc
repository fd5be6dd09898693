// Random rollouts through real collectors and a real service, with injected faults. The seed
// determines the rollouts and the faults, but not how they interleave.

#include <csignal>
#include <iostream>
#include <list>
#include <random>
#include <set>

#include <absl/strings/str_join.h>

#include "services/engine/engine.h"
#include "tests/chaos/faulty_proxy.h"
#include "tests/chaos/pipeline.h"
#include "tests/support/any_database.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

// A cluster, its collector, and the proxy between the collector and the service.
struct TestSource {
  TestSource(std::string name, const std::string& service, unsigned seed, bool confirms)
      : name(std::move(name)), api(seed), proxy(service, confirms) {}

  void StartCollector() {
    const std::string kubeconfig = scratch.Write(
        "kubeconfig", absl::StrCat("{current-context: a, contexts: [{name: a, context: {cluster: "
                                   "a}}], clusters: [{name: a, cluster: {server: '",
                                   api.url(), "'}}]}"));
    collector = nullptr;
    collector = std::make_unique<Process>(RollcallCommand(absl::StrCat(
        "collect --source ", name, " --server ", proxy.address(), " --kubeconfig ", kubeconfig)));
  }

  std::string name;
  Scratch scratch;
  LaggingApi api;
  FaultyProxy proxy;
  std::unique_ptr<Process> collector;
};

// On SQLite there is one service, and on PostgreSQL there are three replicas.
class Chaos : public ::testing::TestWithParam<AnyDatabase::Kind> {
 protected:
  void Begin(bool confirms) {
    std::signal(SIGPIPE, SIG_IGN);
    std::vector<std::string> addresses;
    while (replicas.size() < (database.postgres() != nullptr ? 3 : 1)) {
      replicas.emplace_back(database.name()).Start();
      addresses.push_back(replicas.back().address());
    }
    const std::string service = absl::StrJoin(addresses, ",");
    for (const char* name : {"eu", "us"}) {
      TestSource& source = sources.emplace_back(name, service, random(), confirms);
      const Scenario::Kind last =
          sources.size() == 1 ? Scenario::kConfigPool : Scenario::kNodeGroup;
      for (const auto kind : {Scenario::kMachineDeployment, Scenario::kMachineDeployment,
                              Scenario::kControlPlane, last}) {
        pipelines.emplace_back(source.api,
                               Scenario::Create(kind, absl::StrCat(name, pipelines.size())), name,
                               service, random(), counts);
      }
      source.StartCollector();
    }
  }
  void End() {
    for (Pipeline& pipeline : pipelines) pipeline.Stop();
    pipelines.clear();
  }

  void InjectClusterFault(LaggingApi& api, uint64_t roll, absl::Duration pause) {
    if (roll < 20) {
      ++faults["watches cut"];
      api.CutWatches();
    } else if (roll < 35) {
      ++faults["permission lost"];
      api.Forbid(std::array{"machines", "nodes", "clusters"}[roll % 3], 4 * pause);
    } else {
      pipelines[random() % pipelines.size()].Inject(roll < 60 ? Pipeline::kRestore
                                                              : Pipeline::kRelapse);
    }
  }

  void InjectFault() {
    TestSource& source = random() % 2 == 0 ? sources.front() : sources.back();
    TestService& replica = replicas[random() % replicas.size()];
    const absl::Duration pause = absl::Milliseconds(random() % 500);
    const auto freeze = [](const Process& process, absl::Duration length) {
      process.Signal(SIGSTOP);
      absl::SleepFor(length);
      process.Signal(SIGCONT);
    };
    EXPECT_TRUE(replica.process().Running()) << replica.process().Err();
    EXPECT_TRUE(source.collector->Running()) << source.collector->Err();
    const uint64_t roll = random() % 100;
    if (database.postgres() != nullptr && random() % 8 == 0) {
      if (roll < 40) {
        ++faults["PostgreSQL crashed"];
        database.postgres()->Start();
      } else {
        // Its collectors move to other replicas, so it resumes with leases that it has lost.
        ++faults["service frozen and fenced"];
        replica.process().Signal(SIGSTOP);
        for (TestSource& each : sources) each.proxy.Cut();
        freeze(replica.process(), absl::Seconds(1) + 4 * pause);
      }
    } else if (random() % 3 == 0) {
      InjectClusterFault(source.api, roll, pause);
    } else if (roll < 5) {
      ++faults["service killed"];
      replica.Start();
    } else if (roll < 17) {
      ++faults["collector killed"];
      source.StartCollector();
    } else if (roll < 27) {
      ++faults["service frozen"];
      freeze(replica.process(), pause);
    } else if (roll < 40) {
      ++faults["collector frozen"];
      freeze(*source.collector, pause);
    } else if (roll < 55) {
      ++faults["connection cut"];
      source.proxy.Cut();
    } else if (roll < 70) {
      ++faults["connection delayed"];
      source.proxy.Delay(2 * pause);
    } else if (roll < 82) {
      ++faults["clock skewed"];
      source.proxy.Skew(absl::Minutes(static_cast<int>(random() % 2880) - 1440));
    } else {
      source.proxy.Duplicate();
    }
    absl::SleepFor(pause);
    faults["etcd restored"] = counts.restores;
    faults["relapses"] = counts.relapses;
    faults["batches duplicated"] =
        sources.front().proxy.duplicated() + sources.back().proxy.duplicated();
  }

  int FaultsSoFar() const {
    int sum = 0;
    for (const auto& [name, count] : faults) sum += count;
    return sum;
  }

  // Returns how many acknowledged deltas it has checked.
  int CheckStore() {
    constexpr absl::string_view kGroup = "cluster.x-k8s.io";
    constexpr int64_t kDeletedVersion = INT64_MAX;
    const auto version_of = [](const v1::Record& record) {
      return std::stoll(std::string(LabelOf(record, LaggingApi::kVersionLabel)));
    };
    replicas.clear();
    const auto store = database.Open().store;
    const Store::Page page = Must(store->ReadHistory(Must(store->FindObjects("Cluster", "")), 0,
                                                     absl::InfinitePast(), INT32_MAX - 1));
    std::map<std::string, std::set<int64_t>> stored;
    std::map<std::string, int64_t> latest;
    std::map<std::string, size_t> verdicts;
    for (const LogEntry& entry : page.entries) {
      if (entry.type == LogEntry::Type::kVerdict) {
        const size_t fingerprint = Fingerprint(entry.pool_entry->verdict());
        EXPECT_NE(std::exchange(verdicts[entry.record->uid()], fingerprint), fingerprint)
            << "revision " << entry.revision << " repeats a verdict";
      }
      if (!entry.IsDelta() || entry.record->group() != kGroup) continue;
      const std::string& uid = entry.record->uid();
      const int64_t version = entry.IsDeletion() ? kDeletedVersion : version_of(*entry.record);
      // A restore brings deleted objects back.
      const int64_t before = std::exchange(latest[uid], version);
      const bool is_new = stored[uid].insert(version).second;
      EXPECT_TRUE(version > before || (before == kDeletedVersion && is_new))
          << uid << " is stored twice, or out of order";
    }
    int checked = 0;
    for (const TestSource& source : sources) {
      for (const v1::Delta& delta : source.proxy.Acknowledged()) {
        const v1::Record& put = delta.put();
        const std::string& uid = delta.has_put() ? put.uid() : delta.removed();
        if (put.group() != kGroup && !stored.contains(uid)) continue;
        EXPECT_TRUE(stored[uid].contains(delta.has_put() ? version_of(put) : kDeletedVersion))
            << uid << " is lost";
        ++checked;
      }
    }
    return checked;
  }

  const int seed = IntFromEnvironment("ROLLCALL_CHAOS_SEED", 1);
  std::mt19937 random{static_cast<unsigned>(seed)};
  WaitCounts counts;
  std::map<std::string, int> faults;
  AnyDatabase database{GetParam()};
  std::deque<TestService> replicas;
  std::list<TestSource> sources;
  std::deque<Pipeline> pipelines;
};

INSTANTIATE_TEST_SUITE_P(On, Chaos, ::testing::ValuesIn(AnyDatabase::kAll), AnyDatabase::NameOf());

TEST_P(Chaos, NoWaitIsEarlyOrEndlessAndNoDeltaIsLost) {
  Begin(/*confirms=*/true);
  ASSERT_TRUE(Eventually([this] { return counts.ready >= std::ssize(pipelines); }));
  while (FaultsSoFar() < IntFromEnvironment("ROLLCALL_CHAOS_FAULTS", 40) && !HasFailure())
    InjectFault();
  End();
  const int deltas = CheckStore();
  EXPECT_GT(deltas, 0);
  EXPECT_EQ(counts.too_early, 0);
  std::cout << "seed " << seed << ": " << FaultsSoFar() << " faults ("
            << absl::StrJoin(faults, ", ", absl::PairFormatter(" ")) << ")\nwaits: " << counts.ready
            << " ready, " << counts.too_early << " too early, " << counts.never_ended
            << " never ended\nacknowledged deltas checked: " << deltas << "\n";
}

TEST_P(Chaos, DetectsEarlyWaitsWhenConfirmationIsDisabled) {
  Begin(/*confirms=*/false);
  EXPECT_TRUE(Eventually([this] { return counts.too_early > 0; }));
  End();
  std::cout << "waits: " << counts.ready << " ready, " << counts.too_early << " too early\n";
}

}  // namespace
}  // namespace rollcall::testing
