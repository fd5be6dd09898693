// Reads of a long history, while 10,000 deltas a second arrive.

#include <random>
#include <thread>

#include "rollcall/client.h"
#include "services/common/times.h"
#include "tests/bench/measure.h"
#include "tests/bench/workload.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::bench {
namespace {

using testing::Must;

constexpr int kReads = 300;
constexpr int kDeltasInWave = kPoolsInSource * kPoolSize;

// Cycles every machine through its stages repeatedly.
class Churn {
 public:
  Churn(const ObjectTemplate& object_template, FakeCollectors& collectors)
      : collectors_(collectors) {
    for (int stage = 0; stage < object_template.stages(); ++stage) {
      for (int source = 0; source < kSources; ++source)
        waves_.push_back(FakeCollectors::Encode(Wave(object_template, source, stage)));
    }
  }

  int64_t deltas() const { return sent_ * kDeltasInWave; }
  void Send(int waves) {
    for (; waves > 0; --waves, ++sent_)
      collectors_.Prepare(static_cast<int>(sent_ % kSources), waves_[sent_ % waves_.size()]);
    collectors_.Send();
  }

 private:
  FakeCollectors& collectors_;
  std::vector<FakeCollectors::Batches> waves_;
  int64_t sent_ = 0;
};

// Times reads of pools and instants chosen at random from the stored history.
void MeasureReads(benchmark::State& state, const std::string& suffix, Client& client,
                  absl::Time first, const std::vector<std::string>& pages) {
  const absl::Duration span = absl::Now() - first;
  std::mt19937 random(1);
  std::map<std::string, std::vector<double>> times;
  const auto time = [&times](const std::string& name, const std::function<bool()>& read) {
    bool complete = false;
    times[name].push_back(1000 * SecondsFor([&] { complete = read(); }));
    if (!complete) throw std::runtime_error(name + " returned too few results");
    absl::SleepFor(absl::Milliseconds(7));
  };
  for (int i = 0; i < kReads; ++i) {
    const int pool = static_cast<int>(random() % (int64_t{kSources} * kPoolsInSource));
    v1::GetVerdictRequest past = testing::ParseRequest("md/" + ObjectTemplate::PoolName(pool));
    *past.mutable_at() = ToProto(first + span * std::uniform_real_distribution<>()(random));
    v1::ListHistoryRequest history;
    *history.mutable_target() = past.targets(0);
    // Half of the reads fetch the first page, and half start at a random time.
    if (i % 2 == 0) *history.mutable_since() = past.at();
    v1::ListPoolsRequest pools;
    pools.set_page_token(pages[random() % pages.size()]);
    time("history", [&] {
      return Must(client.ListHistory(history)).entries_size() == 100 || history.has_since();
    });
    time("at",
         [&] { return Must(client.GetVerdict(past)).verdicts(0).machines_size() == kPoolSize; });
    time("pools", [&] { return Must(client.ListPools(pools)).pools_size() == 100; });
  }
  for (const auto& [name, values] : times) ReportPercentiles(state, name + suffix, values);
}

std::vector<std::string> PageTokens(Client& client) {
  std::vector<std::string> tokens;
  v1::ListPoolsRequest request;
  do {
    tokens.push_back(request.page_token());
    request.set_page_token(Must(client.ListPools(request)).next_page_token());
  } while (!request.page_token().empty());
  return tokens;
}

void Reads(benchmark::State& state) {
  const ObjectTemplate object_template(kPoolSize);
  testing::TestService service;
  service.Start();
  const auto client = Must(Connect({.server = service.address()}));
  FakeCollectors collectors({service.address()}, kSources);
  SendPools(object_template, collectors);
  Churn churn(object_template, collectors);
  const auto fill = [&](int64_t deltas) {
    while (churn.deltas() < deltas) {
      churn.Send(kSources);
      collectors.Await();
    }
  };
  fill(200'000);  // From now on, every pool has its machines.
  const absl::Time first = absl::Now();
  for ([[maybe_unused]] auto once : state) {
    for (const int millions : {1, 10}) {
      fill(millions * int64_t{1'000'000});
      const std::jthread sender([&churn](const std::stop_token& stop) {
        for (absl::Time due = absl::Now(); !stop.stop_requested();
             absl::SleepFor(due - absl::Now())) {
          churn.Send(1);
          due += absl::Seconds(1) * kDeltasInWave / 10'000;
        }
      });
      MeasureReads(state, "_" + std::to_string(millions) + "m", *client, first,
                   PageTokens(*client));
    }
  }
}

ROLLCALL_BENCHMARK(Reads);

}  // namespace
}  // namespace rollcall::bench
