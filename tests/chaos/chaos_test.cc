// Random rollouts through real collectors and a real service, with injected faults. The seed
// determines the rollouts and the faults, but not how they interleave.

#include <atomic>
#include <csignal>
#include <iostream>
#include <list>
#include <random>
#include <set>
#include <thread>

#include <absl/strings/str_join.h>

#include "rollcall/client.h"
#include "services/common/files.h"
#include "services/engine/engine.h"
#include "tests/chaos/faulty_proxy.h"
#include "tests/chaos/lagging_api.h"
#include "tests/support/any_database.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

int IntFromEnvironment(const char* name, int default_value) {
  const std::string text = Environment(name);
  return text.empty() ? default_value : std::stoi(text);
}

struct WaitCounts {
  std::atomic<int> ready = 0;
  std::atomic<int> too_early = 0;
  std::atomic<int> never_ended = 0;
};

// Simulates a pool's controllers, and a pipeline that edits the pool and immediately waits for it.
// The status counters report "all ready" throughout.
class Pipeline {
 public:
  Pipeline(LaggingApi& api, const std::string& ns, std::string service, unsigned seed,
           WaitCounts& counts)
      : api_(api),
        o_(ClusterApiObjects::kV1beta2, ns),
        service_(std::move(service)),
        random_(seed),
        counts_(counts) {
    o_.AddCluster();
    o_.AddDeployment("workers", size_);
    api_.Publish(o_);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      Wait();
      for (int i = 1; !stop.stop_requested(); ++i) Roll("workers-" + std::to_string(i), i);
    });
  }
  void Stop() { thread_.request_stop(); }

 private:
  void Wait() {
    v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest("md/workers -n " + o_.ns()));
    request.mutable_timeout()->set_seconds(90);
    const auto result =
        Must(Connect({.server = service_}))->WaitForReady(request, [](const auto&) {});
    if (!result.ok() || result->state() != v1::READY) {
      ADD_FAILURE() << (result.ok() ? result->DebugString() : result.status().ToString());
      ++counts_.never_ended;
    } else {
      ++(finished_ ? counts_.ready : counts_.too_early);
    }
  }

  void Step() {
    api_.Publish(o_);
    absl::SleepFor(absl::Milliseconds(random_() % 250));
  }

  void Roll(const std::string& set, int patch) {
    finished_ = false;
    o_.EditVersion("workers", "v1.32." + std::to_string(patch), /*observed=*/false);
    api_.Publish(o_);
    const std::jthread waiter([this] { Wait(); });
    Step();
    o_["workers"]["status"]["observedGeneration"] = o_["workers"]["metadata"]["generation"];
    for (json& condition : o_["workers"]["status"]["conditions"])
      condition["observedGeneration"] = o_["workers"]["metadata"]["generation"];
    o_.AddSet("workers", set, 0);
    for (int i = 0; i < size_; ++i) {
      Step();
      Replace(set, i);
    }
    finished_ = true;
    Step();
    o_.Remove(std::exchange(set_, set));
    Step();
  }

  // Leaves its last change unpublished.
  void Replace(const std::string& set, int i) {
    const std::string fresh = absl::StrCat(set, "-", i);
    const std::string old = absl::StrCat(set_, "-", i);
    const auto add_new = [&] {
      o_.Edit(set, {{"replicas", i + 1}});
      o_.AddMachine(set, fresh);
      o_.MakeProvisioning(fresh);
      Step();
      o_.Remove(fresh);
      o_.AddMachine(set, fresh);
    };
    const auto remove_old = [&] {
      o_.Edit(set_, {{"replicas", size_ - i - 1}});
      o_.MakeDraining(old);
      Step();
      o_.Remove(old);
    };
    const bool surges = random_() % 2 == 0;
    surges ? add_new() : remove_old();
    Step();
    surges ? remove_old() : add_new();
  }

  LaggingApi& api_;
  ClusterApiObjects o_;
  std::string service_;
  std::mt19937 random_;
  WaitCounts& counts_;
  int size_ = 1 + static_cast<int>(random_() % 3);
  std::string set_ = "workers-a";
  std::atomic<bool> finished_ = true;
  std::jthread thread_;
};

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
      for (int i = 0; i < 4; ++i)
        pipelines.emplace_back(source.api, absl::StrCat(name, i), service, random(), counts);
      source.StartCollector();
    }
  }
  void End() {
    for (Pipeline& pipeline : pipelines) pipeline.Stop();
    pipelines.clear();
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
    constexpr int64_t kDeletedVersion = INT64_MAX;
    const auto version_of = [](const v1::Record& record) {
      return std::stoll(std::string(LabelOf(record, LaggingApi::kVersionLabel)));
    };
    replicas.clear();
    const auto store = database.Open().store;
    const Store::Page page = Must(store->ReadHistory(Must(store->FindObjects("Cluster", "")), 0,
                                                     absl::InfinitePast(), INT32_MAX - 1));
    std::map<std::string, std::set<int64_t>> stored;
    std::map<std::string, size_t> verdicts;
    for (const LogEntry& entry : page.entries) {
      if (entry.type == LogEntry::Type::kVerdict) {
        const size_t fingerprint = Fingerprint(entry.pool_entry->verdict());
        EXPECT_NE(std::exchange(verdicts[entry.record->uid()], fingerprint), fingerprint)
            << "revision " << entry.revision << " repeats a verdict";
      }
      if (!entry.IsDelta()) continue;
      std::set<int64_t>& versions = stored[entry.record->uid()];
      const int64_t version = entry.IsDeletion() ? kDeletedVersion : version_of(*entry.record);
      EXPECT_GT(version, versions.empty() ? 0 : *versions.rbegin())
          << entry.record->uid() << " is stored twice, or out of order";
      versions.insert(version);
    }
    int checked = 0;
    for (const TestSource& source : sources) {
      for (const v1::Delta& delta : source.proxy.Acknowledged()) {
        const v1::Record& put = delta.put();
        if (!delta.has_removed() && put.group() != "cluster.x-k8s.io") continue;
        const std::string& uid = delta.has_put() ? put.uid() : delta.removed();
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
  std::list<Pipeline> pipelines;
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
