// The summary of a month of 10,000 rollouts, and what a long read does to other callers.

#include <thread>

#include <grpcpp/grpcpp.h>

#include "clients/cpp/channel.h"
#include "rollcall/client.h"
#include "rollcall/v1/fleet_service.grpc.pb.h"
#include "services/common/proto_json.h"
#include "services/common/times.h"
#include "services/engine/waits/requests.h"
#include "services/fleet/records.h"
#include "tests/bench/measure.h"
#include "tests/bench/workload.h"
#include "tests/support/any_database.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::bench {
namespace {

using testing::AnyDatabase;
using testing::Must;

constexpr int kPools = kSources * kPoolsInSource;
constexpr int kRollouts = 10'000;
constexpr absl::Duration kMonth = absl::Hours(30 * 24);

// A month cannot be waited for, so copies of a recorded rollout are stored directly, each with a
// wait.
void StoreMonth(const ObjectTemplate& object_template, const AnyDatabase& database) {
  v1::ListRolloutsResponse recorded;
  const testing::Outcome listed =
      testing::Rollcall("rollouts md/workers -o json",
                        {"-f", testing::RecordingPath("cluster-api/v1beta2-drain-blocked")});
  if (!FromJson(listed.out, recorded).ok() || recorded.rollouts(0).losses().empty())
    throw std::runtime_error("the recording has no loss");
  std::vector<LogEntry> entries;
  std::vector<v1::FinishedWait> waits(kRollouts);
  for (int i = 0; i < kRollouts; ++i) {
    const int pool = i % kPools;
    const absl::Time start = absl::Now() - kMonth + kMonth * i / (kRollouts + 100);
    const absl::Time end = start + absl::Seconds(60 + i % 3000);
    LogEntry entry{.source = absl::StrCat("s", pool / kPoolsInSource),
                   .record = std::make_shared<v1::Record>(object_template.Pool(pool)[0])};
    v1::Rollout rollout = recorded.rollouts(0);
    rollout.clear_timeline();
    *rollout.mutable_object() = RefTo(entry.source, *entry.record);
    *rollout.mutable_start_time() = *waits[i].mutable_start_time() = ToProto(start);
    *rollout.mutable_end_time() = *waits[i].mutable_end_time() = ToProto(end);
    *waits[i].mutable_response()->add_verdicts()->mutable_object() = rollout.object();
    waits[i].mutable_response()->set_outcome(v1::WaitForReadyResponse::OUTCOME_READY);
    for (const auto type : {LogEntry::Type::kRollout, LogEntry::Type::kRolloutEnded}) {
      auto body = std::make_shared<PoolEntry>();
      *body->mutable_rollout() = rollout;
      entry.type = type;
      entry.observed = type == LogEntry::Type::kRollout ? start : end;
      entry.pool_entry = std::move(body);
      entries.push_back(entry);
    }
  }
  const SharedStore opened = database.Open();
  Must(opened.store->Load([](const NamedSourceState& /*source*/) {},
                          [](const LogEntry& /*entry*/) {}));
  for (int source = 0; source < kSources && opened.replication != nullptr; ++source)
    Must(opened.replication->Acquire(absl::StrCat("s", source), /*connected=*/false));
  absl::Status status = opened.store->Append(absl::Now(), entries, {});
  status.Update(opened.store->AppendWaits(waits));
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

// Times a delta until it is acknowledged and until a watch has it, a confirmed check, and a list.
class OtherCallers {
 public:
  OtherCallers(const std::string& address, const ObjectTemplate& object_template,
               FakeCollectors& collectors)
      : pool_(object_template.Pool(0)[0]),
        collectors_(collectors),
        client_(Must(Connect({.server = address}))),
        stub_(v1::FleetService::NewStub(Must(Endpoint::From({.server = address})).OpenChannel())) {
    v1::WatchPoolsRequest request;
    request.mutable_filter()->set_source("s0");
    watch_ = stub_->WatchPools(&context_, request);
  }
  ~OtherCallers() { context_.TryCancel(); }

  void Measure(benchmark::State& state, const std::string& suffix) {
    constexpr int kRuns = 300;
    std::map<std::string, std::vector<double>> times;
    for (int run = 0; run < kRuns; ++run, absl::SleepFor(absl::Milliseconds(11))) {
      pool_.set_generation(pool_.generation() + 1);
      collectors_.Prepare(0, {pool_});
      times["ingest"].push_back(1000 * SecondsFor([this] {
                                  collectors_.Send();
                                  collectors_.Await();
                                }));
      times["watch"].push_back(times["ingest"].back() +
                               1000 * SecondsFor([this] { AwaitGeneration(); }));
      times["list"].push_back(1000 * SecondsFor([this] { Must(client_->ListPools({})); }));
      // A source's rounds are rate-limited, so each check asks another.
      const int source = 1 + run % (kSources - 1);
      const v1::GetVerdictRequest check =
          testing::ParseRequest("md/" + ObjectTemplate::PoolName(source * kPoolsInSource));
      times["check"].push_back(1000 * SecondsFor([&] { Must(client_->GetVerdict(check)); }));
    }
    for (const auto& [name, values] : times) ReportPercentiles(state, name + suffix, values);
  }

 private:
  void AwaitGeneration() {
    for (v1::WatchPoolsResponse response; watch_->Read(&response);) {
      for (const v1::Verdict& verdict : response.pools()) {
        if (verdict.object().uid() == pool_.uid() && verdict.generation() == pool_.generation())
          return;
      }
    }
    throw std::runtime_error("the watch has ended");
  }

  v1::Record pool_;
  FakeCollectors& collectors_;
  std::unique_ptr<Client> client_;
  std::unique_ptr<v1::FleetService::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v1::WatchPoolsResponse>> watch_;
};

// The argument is the kind of database.
void Reports(benchmark::State& state) {
  const ObjectTemplate object_template(kPoolSize);
  const AnyDatabase database(static_cast<AnyDatabase::Kind>(state.range(0)));
  testing::TestService service(database.name());
  service.Start();
  {
    FakeCollectors collectors({service.address()}, kSources);
    SendPools(object_template, collectors);
    for (int source = 0; source < kSources; ++source)
      collectors.Prepare(source, Wave(object_template, source, object_template.stages() - 1));
    collectors.Send();
    collectors.Await();
  }
  service.Kill();
  StoreMonth(object_template, database);
  service.Start();
  FakeCollectors collectors({service.address()}, kSources);
  AwaitFirstPool(service);

  const auto run = [&service](const std::string& words) {
    const testing::Outcome outcome = service.RunClient(words);
    if (outcome.code != 0) throw std::runtime_error(outcome.err);
    return outcome.out;
  };
  v1::GetReportResponse report;
  if (!FromJson(run("report --since 31d -o json"), report).ok() ||
      report.summary().outcomes().finished() < kRollouts)
    throw std::runtime_error("the report does not have the rollouts");

  for ([[maybe_unused]] auto once : state) {
    for (const auto& [name, words] :
         std::map<std::string, std::string>{{"report", "report --since 31d"},
                                            {"report_by_label", "report --since 31d -l wave=0"}}) {
      std::vector<double> times(7);
      for (double& time : times) time = SecondsFor([&, &words = words] { run(words); });
      state.counters[name + "_worst_s"] = Percentile(times, 100);
    }
    state.counters["baseline_csv_s"] = SecondsFor([&] { run("rollouts --since 31d -o csv"); });

    OtherCallers others(service.address(), object_template, collectors);
    others.Measure(state, "_idle");
    for (const auto& [name, words] : std::map<std::string, std::string>{
             {"_report", "report --since 31d"}, {"_export", "export cluster --all --source s7"}}) {
      const std::jthread reader([&, &words = words](const std::stop_token& stop) {
        while (!stop.stop_requested()) run(words);
      });
      others.Measure(state, name);
    }
  }
}
ROLLCALL_BENCHMARK(Reports)
    ->ArgName("postgres")
    ->Arg(AnyDatabase::kSqlite)
    ->Arg(AnyDatabase::kPostgres);

}  // namespace
}  // namespace rollcall::bench
