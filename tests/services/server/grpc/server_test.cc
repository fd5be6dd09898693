// The RPCs over real gRPC, with the service in this process.

#include "services/server/grpc/server.h"

#include <grpcpp/grpcpp.h>

#include "clients/cpp/channel.h"
#include "clients/cpp/sync_stream.h"
#include "rollcall/v1/fleet_service.grpc.pb.h"
#include "services/collector/files/file_feed.h"
#include "services/providers/builtin.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

class Rpc : public ::testing::Test {
 protected:
  Rpc() {
    // Three steps: the finished cluster, an edit of the workers, and their deletion.
    ClusterApiObjects o(ClusterApiObjects::kV1beta2);
    o.AddWholeCluster();
    const std::string finished = o.AsList();
    o.Edit("workers", {{"replicas", 4}});
    const json deletion = {{"type", "DELETED"}, {"object", o["workers"]}};
    auto files = std::make_unique<FileFeed>(
        ReadText(finished + o["workers"].dump() + deletion.dump()).events);
    feed = files.get();
    CollectorOptions options;
    options.hello.set_source("eu");
    options.hello.set_recorded(true);
    collector.emplace(options, std::move(files), clock);
    feed->Play(o.all().size(), clock.Now());
    sync_client.emplace(*collector,
                        SyncClient::Options{.dial = [this] { return DialSync(endpoint); }});
  }

  // The stream's messages, and then its status.
  std::pair<std::vector<v1::WaitForReadyResponse>, grpc::Status> Wait(const std::string& words,
                                                                      int seconds) {
    v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest(words));
    request.mutable_timeout()->set_seconds(seconds);
    grpc::ClientContext context;
    const auto stream = stub->WaitForReady(&context, request);
    std::vector<v1::WaitForReadyResponse> messages;
    for (v1::WaitForReadyResponse message; stream->Read(&message);) messages.push_back(message);
    return {messages, stream->Finish()};
  }

  // Reads a watch of the workers until `done`.
  std::vector<v1::WatchPoolsResponse> WatchUntil(
      const std::string& token, const std::function<bool(const v1::WatchPoolsResponse&)>& done) {
    v1::WatchPoolsRequest request;
    request.set_resume_token(token);
    request.mutable_filter()->set_role("worker");
    grpc::ClientContext context;
    const auto stream = stub->WatchPools(&context, request);
    std::vector<v1::WatchPoolsResponse> messages;
    while (stream->Read(&messages.emplace_back())) {
      if (!done(messages.back())) continue;
      context.TryCancel();
      break;
    }
    watch_status = stream->Finish();
    return messages;
  }

  SystemClock clock;
  std::unique_ptr<Service> service =
      Must(Service::Start(Must(OpenMemoryStore()), BuiltinProviders(), clock));
  std::unique_ptr<Server> server = Must(Server::Start(*service, {.address = {"127.0.0.1", 0}}));
  Endpoint endpoint = Must(Endpoint::From({.server = server->address().ToString()}));
  std::unique_ptr<v1::FleetService::Stub> stub = v1::FleetService::NewStub(endpoint.OpenChannel());
  FileFeed* feed = nullptr;
  std::optional<Collector> collector;
  std::optional<SyncClient> sync_client;
  grpc::Status watch_status;
};

TEST_F(Rpc, AWaitEndsWithOkOnlyIfReady) {
  const auto [ready, ok] = Wait("md/workers", 60);
  EXPECT_TRUE(ok.ok()) << ok.error_message();
  EXPECT_THAT(ready.back().verdicts(0), Is(v1::READY, "EVIDENCE_RECORDED"));

  feed->Play(1, clock.Now());
  const auto [unready, failed] = Wait("md/workers", 0);
  EXPECT_EQ(failed.error_code(), grpc::FAILED_PRECONDITION);
  EXPECT_THAT(failed.error_message(), ::testing::HasSubstr("has 3 machines and wants 4"));
  EXPECT_THAT(unready.back().verdicts(0), Is(v1::PROGRESSING, "MACHINES_MISSING"));
  EXPECT_EQ(unready.back().outcome(), v1::WaitForReadyResponse::OUTCOME_TIMED_OUT);
}

TEST_F(Rpc, AMalformedRequestIsInvalid) {
  grpc::ClientContext context;
  v1::GetVerdictResponse response;
  EXPECT_EQ(stub->GetVerdict(&context, {}, &response).error_code(), grpc::INVALID_ARGUMENT);
  WatchUntil("nonsense", nullptr);
  EXPECT_EQ(watch_status.error_code(), grpc::INVALID_ARGUMENT);
}

TEST_F(Rpc, AWatchBeginsWithASnapshotAndResumesWithoutAGap) {
  ASSERT_TRUE(Wait("md/workers", 60).second.ok());
  const auto snapshot =
      WatchUntil("", [](const auto& message) { return !message.resume_token().empty(); });
  EXPECT_THAT(snapshot.back().pools(), ::testing::ElementsAre(Is(v1::READY)));

  feed->Play(1, clock.Now());
  Wait("md/workers", 0);
  feed->Play(1, clock.Now());
  std::vector<v1::Verdict> changes;
  const auto missed = WatchUntil(snapshot.back().resume_token(),
                                 [](const auto& message) { return !message.deleted().empty(); });
  for (const v1::WatchPoolsResponse& message : missed)
    changes.insert(changes.end(), message.pools().begin(), message.pools().end());
  EXPECT_THAT(changes, ::testing::ElementsAre(Is(v1::PROGRESSING, "MACHINES_MISSING")));
  EXPECT_EQ(missed.back().deleted(0).name(), "workers");
}

TEST_F(Rpc, StoppingEndsOpenCallsWithUnavailable) {
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest("md/absent"));
  request.clear_timeout();
  grpc::ClientContext context;
  const auto stream = stub->WaitForReady(&context, request);
  v1::WaitForReadyResponse message;
  ASSERT_TRUE(stream->Read(&message));
  server.reset();
  while (stream->Read(&message))
    EXPECT_EQ(message.outcome(), v1::WaitForReadyResponse::OUTCOME_UNSPECIFIED);
  EXPECT_EQ(stream->Finish().error_code(), grpc::UNAVAILABLE);
}

}  // namespace
}  // namespace rollcall::testing
