// Random rollouts through real collectors and a real service, while things go wrong. The seed fixes
// the rollouts and the faults; how they interleave is up to the machine.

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
#include "storage/sqlite/sqlite_store.h"
#include "tests/chaos/lagging_api.h"
#include "tests/chaos/meddling_proxy.h"
#include "tests/support/cluster_api_objects.h"
#include "tests/support/judging.h"
#include "tests/support/served.h"

namespace rollcall::testing {
namespace {

int Setting(const char* name, int usual) {
  const std::string text = Environment(name);
  return text.empty() ? usual : std::stoi(text);
}

struct Tally {
  std::atomic<int> ready = 0;
  std::atomic<int> too_early = 0;
  std::atomic<int> never_ended = 0;
};

// Plays a pool's controllers, and a pipeline that edits the pool and waits for it at once. The
// counters say "all ready" throughout.
class Pipeline {
 public:
  Pipeline(LaggingApi& api, const std::string& ns, std::string service, unsigned seed, Tally& tally)
      : api_(api),
        o_(ClusterApiObjects::kV1beta2, ns),
        service_(std::move(service)),
        random_(seed),
        tally_(tally) {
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
    v1::WaitForReadyRequest request = AsSingleLook(Question("md/workers -n " + o_.ns()));
    request.mutable_timeout()->set_seconds(90);
    const auto result =
        Must(Connect({.server = service_}))->WaitForReady(request, [](const auto&) {});
    if (!result.ok() || result->state() != v1::READY) {
      ADD_FAILURE() << (result.ok() ? result->DebugString() : result.status().ToString());
      ++tally_.never_ended;
    } else {
      ++(finished_ ? tally_.ready : tally_.too_early);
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
    const auto arrive = [&] {
      o_.Edit(set, {{"replicas", i + 1}});
      o_.AddMachine(set, fresh);
      o_.MakeProvisioning(fresh);
      Step();
      o_.Remove(fresh);
      o_.AddMachine(set, fresh);
    };
    const auto leave = [&] {
      o_.Edit(set_, {{"replicas", size_ - i - 1}});
      o_.MakeDraining(old);
      Step();
      o_.Remove(old);
    };
    const bool surges = random_() % 2 == 0;
    surges ? arrive() : leave();
    Step();
    surges ? leave() : arrive();
  }

  LaggingApi& api_;
  ClusterApiObjects o_;
  std::string service_;
  std::mt19937 random_;
  Tally& tally_;
  int size_ = 1 + static_cast<int>(random_() % 3);
  std::string set_ = "workers-a";
  std::atomic<bool> finished_ = true;
  std::jthread thread_;
};

// A cluster, its collector, and the link to the service.
struct Site {
  Site(std::string name, const Served& served, unsigned seed, bool confirms)
      : name(std::move(name)), api(seed), proxy(served.address(), confirms) {}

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
  MeddlingProxy proxy;
  std::unique_ptr<Process> collector;
};

class Chaos : public ::testing::Test {
 protected:
  void Begin(bool confirms) {
    std::signal(SIGPIPE, SIG_IGN);
    served.Start();
    for (const char* name : {"eu", "us"}) {
      Site& site = sites.emplace_back(name, served, random(), confirms);
      for (int i = 0; i < 4; ++i)
        pipelines.emplace_back(site.api, absl::StrCat(name, i), served.address(), random(), tally);
      site.StartCollector();
    }
  }
  void End() {
    for (Pipeline& pipeline : pipelines) pipeline.Stop();
    pipelines.clear();
  }

  void InjectFault() {
    Site& site = random() % 2 == 0 ? sites.front() : sites.back();
    const absl::Duration pause = absl::Milliseconds(random() % 500);
    const auto freeze = [pause](const Process& process) {
      process.Signal(SIGSTOP);
      absl::SleepFor(pause);
      process.Signal(SIGCONT);
    };
    EXPECT_TRUE(served.process().Running()) << served.process().Err();
    EXPECT_TRUE(site.collector->Running()) << site.collector->Err();
    const uint64_t dice = random() % 100;
    if (dice < 5) {
      ++faults["service killed"];
      served.Start();
    } else if (dice < 17) {
      ++faults["collector killed"];
      site.StartCollector();
    } else if (dice < 27) {
      ++faults["service frozen"];
      freeze(served.process());
    } else if (dice < 40) {
      ++faults["collector frozen"];
      freeze(*site.collector);
    } else if (dice < 55) {
      ++faults["link cut"];
      site.proxy.Cut();
    } else if (dice < 70) {
      ++faults["link delayed"];
      site.proxy.Delay(2 * pause);
    } else if (dice < 82) {
      ++faults["clock skewed"];
      site.proxy.Skew(absl::Minutes(static_cast<int>(random() % 2880) - 1440));
    } else {
      site.proxy.Duplicate();
    }
    absl::SleepFor(pause);
    faults["batches duplicated"] =
        sites.front().proxy.duplicated() + sites.back().proxy.duplicated();
  }

  int FaultsSoFar() const {
    int sum = 0;
    for (const auto& [name, count] : faults) sum += count;
    return sum;
  }

  // Returns how many acknowledged deltas it has checked.
  int CheckStore() {
    constexpr int64_t kGone = INT64_MAX;
    const auto version_of = [](const v1::Record& record) {
      return std::stoll(std::string(LabelOf(record, LaggingApi::kVersionLabel)));
    };
    served.Kill();
    const auto store = Must(OpenSqliteStore(served.database()));
    const Store::Page page = Must(store->ReadHistory(Must(store->FindObjects("Cluster", "")), 0,
                                                     absl::InfinitePast(), INT32_MAX - 1));
    std::map<std::string, std::set<int64_t>> stored;
    for (const LogEntry& entry : page.entries) {
      if (entry.record == nullptr || entry.IsJudgement()) continue;
      std::set<int64_t>& versions = stored[entry.record->uid()];
      const int64_t version = entry.IsDeletion() ? kGone : version_of(*entry.record);
      EXPECT_GT(version, versions.empty() ? 0 : *versions.rbegin())
          << entry.record->uid() << " is stored twice, or out of order";
      versions.insert(version);
    }
    int checked = 0;
    for (const Site& site : sites) {
      for (const v1::Delta& delta : site.proxy.Acknowledged()) {
        const v1::Record& put = delta.put();
        if (!delta.has_removed() && put.group() != "cluster.x-k8s.io") continue;
        const std::string& uid = delta.has_put() ? put.uid() : delta.removed();
        EXPECT_TRUE(stored[uid].contains(delta.has_put() ? version_of(put) : kGone))
            << uid << " is lost";
        ++checked;
      }
    }
    return checked;
  }

  const int seed = Setting("ROLLCALL_CHAOS_SEED", 1);
  std::mt19937 random{static_cast<unsigned>(seed)};
  Tally tally;
  std::map<std::string, int> faults;
  Served served;
  std::list<Site> sites;
  std::list<Pipeline> pipelines;
};

TEST_F(Chaos, NoWaitIsEarlyOrEndlessAndNoDeltaIsLost) {
  Begin(/*confirms=*/true);
  ASSERT_TRUE(Eventually([this] { return tally.ready >= std::ssize(pipelines); }));
  while (FaultsSoFar() < Setting("ROLLCALL_CHAOS_FAULTS", 40) && !HasFailure()) InjectFault();
  End();
  const int deltas = CheckStore();
  EXPECT_GT(deltas, 0);
  EXPECT_EQ(tally.too_early, 0);
  std::cout << "seed " << seed << ": " << FaultsSoFar() << " faults ("
            << absl::StrJoin(faults, ", ", absl::PairFormatter(" ")) << ")\nwaits: " << tally.ready
            << " ready, " << tally.too_early << " too early, " << tally.never_ended
            << " never ended\nacknowledged deltas checked: " << deltas << "\n";
}

TEST_F(Chaos, WithoutConfirmationTheCheckFindsWaitsThatAreEarly) {
  Begin(/*confirms=*/false);
  EXPECT_TRUE(Eventually([this] { return tally.too_early > 0; }));
  End();
  std::cout << "waits: " << tally.ready << " ready, " << tally.too_early << " too early\n";
}

}  // namespace
}  // namespace rollcall::testing
