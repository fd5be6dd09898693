// Runs every thread of a collector and of the service at once. There is no gRPC between them, so
// that ThreadSanitizer sees all the synchronization.

#include <deque>
#include <thread>

#include "services/collector/files/file_feed.h"
#include "services/collector/sync_client.h"
#include "services/engine/service.h"
#include "services/providers/builtin.h"
#include "services/server/auth/authorizer.h"
#include "services/server/auth/tokens.h"
#include "services/server/history/history.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

struct ResponseQueue final : CollectorPeer {
  void Send(v1::SyncResponse response) override {
    absl::MutexLock lock(&mutex);
    responses.push_back(std::move(response));
  }
  void Close(absl::Status /*status*/) override {
    absl::MutexLock lock(&mutex);
    closed = true;
  }
  bool IsReadable() const { return closed || !responses.empty(); }

  absl::Mutex mutex;
  std::deque<v1::SyncResponse> responses;
  bool closed = false;
};

class PostedStream final : public SyncStream {
 public:
  explicit PostedStream(Service& service) : service_(service) {}

  bool Write(v1::SyncRequest request) override {
    service_.Post(
        [peer = queue_, request](Engine& engine) { engine.collectors().Receive(peer, request); });
    return true;
  }
  bool Read(v1::SyncResponse& response) override {
    absl::MutexLock lock(&queue_->mutex, absl::Condition(queue_.get(), &ResponseQueue::IsReadable));
    if (queue_->closed) return false;
    response = queue_->responses.front();
    queue_->responses.pop_front();
    return true;
  }
  absl::Status Finish() override {
    service_.Post([peer = queue_](Engine& engine) { engine.collectors().Disconnect(peer); });
    return absl::UnavailableError("it was closed");
  }
  void Cancel() override { queue_->Close({}); }

 private:
  Service& service_;
  std::shared_ptr<ResponseQueue> queue_ = std::make_shared<ResponseQueue>();
};

struct BlockingWaiter final : Waiter {
  void Update(const v1::WaitForReadyResponse& /*response*/) override {}
  void End(absl::StatusOr<v1::WaitForReadyResponse> response) override {
    result = std::move(response);
    ended.Notify();
  }
  absl::StatusOr<v1::WaitForReadyResponse> result;
  absl::Notification ended;
};

TEST(Threads, ShareTheEngineTheStoreAndTheCollector) {
  constexpr int kEdits = 6;
  Snapshot o = FinishedPool();
  std::string text = o.AsList();
  for (int i = 0; i < kEdits; ++i) {
    o["workers"]["metadata"]["generation"] = i + 2;
    text += o["workers"].dump();
  }
  const Scratch scratch;
  const SystemClock clock;
  const auto service =
      Must(Service::Start(Must(OpenSqliteStore(scratch.Path("db"))), BuiltinProviders(), clock,
                          {.retention = absl::Milliseconds(50)}));
  auto files = std::make_unique<FileFeed>(ReadText(text).events);
  FileFeed& feed = *files;
  CollectorOptions options;
  options.hello.set_source("eu");
  Collector collector(options, std::move(files), clock);
  feed.Play(o.all().size(), clock.Now());
  const SyncClient sync_client(collector,
                               {.dial = [&] { return std::make_unique<PostedStream>(*service); }});

  const auto generation_seen = [&] {
    const auto waiter = std::make_shared<BlockingWaiter>();
    service->Post([waiter](Engine& engine) {
      engine.waits().Start(AsZeroTimeoutWait(ParseRequest("md/workers")), waiter);
    });
    waiter->ended.WaitForNotification();
    return Must(waiter->result).verdicts(0).generation();
  };
  ASSERT_TRUE(Eventually([&] { return generation_seen() == 1; }));
  const std::jthread reader([&](const std::stop_token& stop) {
    v1::ListHistoryRequest request;
    *request.mutable_target() = ParseRequest("md/workers").targets(0);
    while (!stop.stop_requested()) {
      service->PostRead(
          Service::Read::kQuery,
          [history_reader = HistoryReader{service->store(), BuiltinProviders(), clock}, request] {
            EXPECT_TRUE(ListHistory(history_reader, request).ok());
          });
      generation_seen();
    }
  });
  for (int i = 0; i < kEdits; ++i) {
    feed.Play(1, clock.Now());
    if (i % 2 == 1)
      service->Post(
          [](Engine& engine) { engine.collectors().CloseAll(absl::UnavailableError("cut")); });
    ASSERT_TRUE(Eventually([&] { return generation_seen() == i + 2; }));
  }
}

TEST(Threads, ShareTheAuthorizerAndARevocationEndsEveryCall) {
  const Scratch scratch;
  const auto grants = Must(OpenSqliteGrants(scratch.Path("db"), /*create=*/true));
  ASSERT_TRUE(
      grants->Add({.name = "ci", .credential = CredentialOfToken("secret"), .scopes = {"*"}}).ok());
  const SystemClock clock;
  Authorizer authorizer(Must(OpenSqliteGrants(scratch.Path("db"), /*create=*/false)), clock,
                        /*strict=*/false, /*max_requests_per_second=*/1'000'000);
  std::atomic<int> open = 0;
  const auto call = std::make_shared<bool>();
  const auto authorize_until_revoked = [&] {
    while (true) {
      const absl::StatusOr<Caller> caller = authorizer.Authorize({.token = "secret"}, kReadRoles);
      if (!caller.ok()) return;
      ++open;
      authorizer.WatchRevocation(*caller, call,
                                 [&open](const absl::Status& /*status*/) { --open; });
      authorizer.EndRevokedCalls();
    }
  };
  {
    const std::jthread first(authorize_until_revoked);
    const std::jthread second(authorize_until_revoked);
    EXPECT_TRUE(Eventually([&] { return open > 100; }));
    EXPECT_TRUE(grants->Revoke("ci", Now()).ok());
  }
  authorizer.EndRevokedCalls();
  EXPECT_EQ(open, 0);
}

}  // namespace
}  // namespace rollcall::testing
