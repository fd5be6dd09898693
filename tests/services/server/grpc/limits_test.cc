// What one caller can take from a real service.

#include <deque>

#include "services/engine/engine.h"
#include "services/server/grpc/request.h"
#include "tests/support/raw_call.h"
#include "tests/support/tcp_client.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"
#include "tests/support/web_client.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Repeat(const std::string& text, size_t count) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

std::string Gzip(const std::string& bytes) { return Process({"gzip"}, {}, bytes).Finish().out; }

std::string ErrorOf(const std::string& bytes) {
  v1::GetVerdictRequest request;
  return std::string(rollcall::ParseRequest(bytes, kQuestionLimits, request).message());
}

TEST(Requests, AreParsedWhetherOrNotTheyAreCompressed) {
  const std::string bytes = ParseRequest("md/a md/b --version 1.32").SerializeAsString();
  for (const std::string& sent : {bytes, Gzip(bytes)}) {
    v1::GetVerdictRequest request;
    ASSERT_EQ(rollcall::ParseRequest(sent, kQuestionLimits, request), absl::OkStatus());
    EXPECT_EQ(request.SerializeAsString(), bytes);
  }
}

TEST(Requests, AreLimitedAfterDecompressionAndUnknownFieldsCount) {
  const std::string empty_target("\x0a\x00", 2);
  const std::string unknown_field = "\xa0\x06\x01";
  EXPECT_THAT(ErrorOf(Gzip(std::string(size_t{5} << 20U, 'x'))), HasSubstr("larger than 4 MiB"));
  EXPECT_THAT(ErrorOf(Repeat(empty_target, 100'001)), HasSubstr("more than 100000 fields"));
  EXPECT_THAT(ErrorOf(Repeat(unknown_field, 100'001)), HasSubstr("more than 100000 fields"));
  // One target of 300,003 bytes.
  EXPECT_THAT(ErrorOf("\x0a\xe3\xa7\x12" + Repeat(unknown_field, 100'001)),
              HasSubstr("more than 100000 fields"));
  EXPECT_THAT(ErrorOf("\x0a\x7f"), HasSubstr("not a GetVerdictRequest"));
  EXPECT_THAT(ErrorOf("\x1f\x8bnonsense"), HasSubstr("cannot be decompressed"));
}

class Limits : public ::testing::Test {
 protected:
  TestService service;
};

TEST_F(Limits, ACallIsRefusedWithoutATokenBeforeItHasSentARequest) {
  service.NewToken("ci", "--role reader --scope *");
  service.Start();
  for (const char* method : {"GetVerdict", "WaitForReady", "ListPools"}) {
    RawCall call({.server = service.address()}, absl::StrCat("rollcall.v1.FleetService/", method));
    EXPECT_EQ(call.Finish().code(), absl::StatusCode::kUnauthenticated);
  }
}

TEST_F(Limits, UnknownFieldsOfAWaitAreNotStored) {
  service.Start();
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest("md/workers"));
  v1::WaitForReadyRequest::GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(
      100, "smuggled");
  RawCall call({.server = service.address()}, "rollcall.v1.FleetService/WaitForReady");
  call.Write(request);
  for (v1::WaitForReadyResponse response; call.Read(response);) {
  }
  RawCall list({.server = service.address()}, "rollcall.v1.FleetService/ListWaits");
  list.Write(v1::ListWaitsRequest());
  v1::ListWaitsResponse waits;
  ASSERT_TRUE(list.Read(waits));
  EXPECT_THAT(waits.DebugString(),
              ::testing::AllOf(HasSubstr("workers"), ::testing::Not(HasSubstr("smuggled"))));
}

TEST_F(Limits, EachTokenHasItsOwnLimitOnOpenWaits) {
  const std::string busy = " --token-file " + service.NewToken("busy", "--role reader --scope *");
  const std::string other = " --token-file " + service.NewToken("other", "--role reader --scope *");
  service.Start("--max-waits-per-token 1");
  Process open(RollcallCommand("wait md/a --server " + service.address() + busy));
  ASSERT_TRUE(open.Prints("UNKNOWN"));
  EXPECT_THAT(service.RunClient("wait md/a --timeout 0" + busy).err,
              HasSubstr("--max-waits-per-token"));
  EXPECT_THAT(service.RunClient("wait md/a --timeout 0" + other).out, HasSubstr("UNKNOWN"));
}

TEST_F(Limits, TheListenerRecoversAfterDescriptorsRunOutAndTheProbesAnswerMeanwhile) {
  service.Start("--http 127.0.0.1:0", {"prlimit", "--nofile=50:200"});
  EXPECT_THAT(ReadFile(absl::StrCat("/proc/", service.process().pid(), "/limits")),
              ::testing::ContainsRegex("open files +200 +200"));
  std::deque<TcpClient> idle;
  while (idle.size() < 250) idle.emplace_back(service.address());
  EXPECT_TRUE(service.process().Prints("limit of 200 open files"));
  EXPECT_EQ(Fetch(AwaitUrl(service.process()) + "healthz").status, 200);
  idle.clear();
  EXPECT_TRUE(Eventually([this] { return service.RunClient("sources").code == 0; }));
}

TEST_F(Limits, TheHttpPortLimitsARequestLineAndHeaders) {
  service.Start("--http 127.0.0.1:0");
  for (const std::string& head :
       {"GET /" + std::string(40'000, 'a'), "GET / HTTP/1.1\r\n" + Repeat("X-A: b\r\n", 5000)}) {
    const TcpClient client(AwaitUrl(service.process()));
    client.Send(head);
    EXPECT_THAT(client.ReadToEnd(), StartsWith("HTTP/1.1 431"));
  }
}

TEST_F(Limits, SlowHttpClientsAreEvictedAndDoNotDelayAProbe) {
  service.Start("--http 127.0.0.1:0");
  const std::string address = AwaitUrl(service.process());
  std::deque<TcpClient> slow;
  while (slow.size() < 300) slow.emplace_back(address).Send("GET /healthz HTTP/1.1\r\n");
  EXPECT_EQ(Fetch(AwaitUrl(service.process()) + "readyz").status, 200);
  EXPECT_EQ(slow.front().ReadToEnd(), "");
  // The newest is still being served, so the probe did not have to wait for a timeout.
  slow.back().Send("\r\n");
  EXPECT_THAT(slow.back().ReadToEnd(), StartsWith("HTTP/1.1 200"));
}

}  // namespace
}  // namespace rollcall::testing
