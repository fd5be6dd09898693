// Callers that overload or misuse a real service, and the effect on other callers.

#include <atomic>
#include <thread>

#include "rollcall/v1/sync.pb.h"
#include "services/engine/engine.h"
#include "tests/support/raw_call.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

// A collector of one pool, each of whose edits changes its verdict.
class PoolEditor {
 public:
  PoolEditor(const ClientOptions& options, const std::string& source)
      : call_(options, "rollcall.v1.CollectorService/Sync") {
    v1::SyncRequest request;
    request.mutable_hello()->set_source(source);
    request.mutable_hello()->set_run("only");
    v1::SyncResponse welcome;
    EXPECT_TRUE(call_.Write(request, false) && call_.Read(welcome));
    request.mutable_heartbeat()->set_discovered(true);
    call_.Write(request, false);
    const Recording recording = ReadText(FinishedPool()["workers"].dump());
    pool_ = recording.events[0].put[0];
  }

  bool Send(int edits) {
    v1::SyncRequest request;
    request.mutable_batch()->set_number(++batches_);
    for (int i = 0; i < edits; ++i) {
      pool_.set_generation(pool_.generation() + 1);
      *request.mutable_batch()->add_deltas()->mutable_put() = pool_;
    }
    return call_.Write(request, false);
  }
  // Reads responses until the last batch is acknowledged.
  bool Acknowledged() {
    for (v1::SyncResponse response; call_.Read(response);) {
      if (response.acknowledgement().batch() == batches_) return true;
    }
    return false;
  }
  v1::Record& pool() { return pool_; }
  RawCall& call() { return call_; }

 private:
  RawCall call_;
  v1::Record pool_;
  int64_t batches_ = 0;
};

class Load : public ::testing::Test {
 protected:
  ClientOptions Options() { return {.server = service.address()}; }
  TestService service;
};

TEST_F(Load, AMalformedMessageEndsOnlyItsOwnStream) {
  service.Start();
  PoolEditor editor(Options(), "eu");
  RawCall malformed(Options(), "rollcall.v1.CollectorService/Sync");
  v1::Record other_type;  // It has strings where a SyncRequest has messages.
  other_type.set_uid("\x7f");
  other_type.set_group("\x7f");
  other_type.set_kind("\x7f");
  malformed.Write(other_type, false);
  v1::SyncResponse response;
  EXPECT_FALSE(malformed.Read(response));
  const absl::Status status = malformed.Finish();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  EXPECT_THAT(std::string(status.message()), HasSubstr("not a SyncRequest"));
  EXPECT_TRUE(editor.Send(1) && editor.Acknowledged());
}

TEST_F(Load, AStalledReaderBlocksNothingAndMissesNothing) {
  service.Start();
  PoolEditor editor(Options(), "eu");
  editor.pool().set_name(std::string(50'000, 'w'));  // So that the verdicts fill every buffer.
  RawCall watch(Options(), "rollcall.v1.FleetService/WatchPools");
  watch.Write(v1::WatchPoolsRequest());
  v1::WatchPoolsResponse message;
  ASSERT_TRUE(watch.Read(message));
  RawCall wait(Options(), "rollcall.v1.FleetService/WaitForReady");
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest("md --all"));
  request.clear_timeout();
  wait.Write(request);

  constexpr int kEdits = 300;
  for (int i = 0; i < kEdits; ++i) ASSERT_TRUE(editor.Send(1) && editor.Acknowledged());
  int64_t generation = editor.pool().generation() - kEdits;
  while (generation < editor.pool().generation() && watch.Read(message)) {
    for (const v1::Verdict& verdict : message.pools()) {
      ASSERT_LE(verdict.generation() - generation, 1);
      generation = verdict.generation();
    }
  }
  EXPECT_EQ(generation, editor.pool().generation());
}

TEST_F(Load, ResumingAWatchFromPrunedHistoryIsOutOfRange) {
  service.Start("--retention 1s");
  PoolEditor editor(Options(), "eu");
  const auto watch = [this](const std::string& token) -> absl::StatusOr<std::string> {
    RawCall call(Options(), "rollcall.v1.FleetService/WatchPools");
    v1::WatchPoolsRequest request;
    request.set_resume_token(token);
    call.Write(request);
    v1::WatchPoolsResponse message;
    if (!call.Read(message)) return call.Finish();
    return message.resume_token();
  };
  const std::string token = Must(watch(""));
  ASSERT_TRUE(editor.Send(1) && editor.Acknowledged());
  ASSERT_TRUE(Eventually([&] { return !watch(token).ok(); }));
  EXPECT_EQ(watch(token).status().code(), absl::StatusCode::kOutOfRange);
  EXPECT_THAT(std::string(watch(token).status().message()), HasSubstr("pruned"));
}

TEST_F(Load, ACollectorThatFloodsDoesNotStarveAnother) {
  service.Start();
  PoolEditor flooder(Options(), "loud");
  std::atomic<int> sent = 0;
  std::jthread flood([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && flooder.Send(1000)) ++sent;
  });
  ASSERT_TRUE(Eventually([&] { return sent >= 5; }));
  const auto collector = service.Collect("quiet", FinishedPool());
  EXPECT_EQ(service.RunClient("wait md/workers --source quiet --timeout 80s").code, 0);
  const int before = sent;
  EXPECT_TRUE(Eventually([&] { return sent > before; })) << "the flood has lasted throughout";
}

TEST_F(Load, ExceedingALimitIsRejectedAndNamesTheLimit) {
  service.Start("--max-sources 1 --max-waits 1");
  PoolEditor editor(Options(), "eu");
  EXPECT_TRUE(service.Collect("us", FinishedPool())->Prints("--max-sources"));
  EXPECT_FALSE(editor.Send(10'001) && editor.Acknowledged());

  std::string targets = "status";
  for (int i = 0; i <= 1000; ++i) targets += " md/" + std::to_string(i);
  const Outcome too_many = service.RunClient(targets);
  EXPECT_EQ(too_many.code, 2);
  EXPECT_THAT(too_many.err, HasSubstr("1000"));

  Process waiter(RollcallCommand("wait md/absent --server " + service.address()));
  ASSERT_TRUE(waiter.Prints("UNKNOWN"));
  const Outcome over_limit = service.RunClient("status md/absent");
  EXPECT_EQ(over_limit.code, 3);
  EXPECT_THAT(over_limit.err, HasSubstr("--max-waits"));

  RawCall call(Options(), "rollcall.v1.FleetService/ListPools");
  v1::ListPoolsRequest huge;
  huge.set_page_token(std::string(size_t{65} << 20U, 'x'));
  call.Write(huge);
  EXPECT_EQ(call.Finish().code(), absl::StatusCode::kResourceExhausted);
}

}  // namespace
}  // namespace rollcall::testing
