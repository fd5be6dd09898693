// What one misbehaving caller costs the others, and the service's peak memory.

#include <deque>
#include <future>

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "clients/cpp/channel.h"
#include "services/engine/engine.h"
#include "tests/bench/measure.h"
#include "tests/support/tcp_client.h"
#include "tests/support/test_service.h"
#include "tests/support/verdict_helpers.h"
#include "tests/support/web_client.h"

namespace rollcall::bench {
namespace {

using testing::Must;
using testing::TcpClient;

struct Target {
  std::string address;
  std::string url;
  std::string token_file;
};

// Sends `bytes` as a request, compressed. The service must answer.
void Ask(const ClientOptions& options, const std::string& bytes) {
  Endpoint endpoint = Must(Endpoint::From(options));
  grpc::ClientContext context;
  endpoint.AddToken(context);
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  const grpc::Slice slice(bytes);
  const grpc::ByteBuffer request(&slice, 1);
  grpc::ByteBuffer response;
  std::promise<grpc::Status> status;
  grpc::GenericStub stub(endpoint.OpenChannel());
  stub.UnaryCall(&context, "/rollcall.v1.FleetService/GetVerdict", {}, &request, &response,
                 [&status](grpc::Status result) { status.set_value(std::move(result)); });
  if (status.get_future().get().error_code() == grpc::UNAVAILABLE)
    throw std::runtime_error("the service has gone");
}

std::string EmptyTargets() {
  std::string bytes(size_t{60} << 20U, '\0');
  for (size_t i = 0; i < bytes.size(); i += 2) bytes[i] = '\x0a';
  return bytes;
}

std::string OverlappingTargets(bool vary_requirements) {
  v1::GetVerdictRequest request = testing::ParseRequest("md --all");
  for (int i = 0; i < 900; ++i) {
    v1::Target& target = *request.add_targets() = request.targets(0);
    target.set_selector(absl::StrCat("team!=", i));
    if (vary_requirements) target.mutable_requirements()->set_version(absl::StrCat("1.", i));
  }
  return request.SerializeAsString();
}

void Hold(const std::string& address, int count, const std::string& sent) {
  std::deque<TcpClient> held;
  while (std::ssize(held) < count) held.emplace_back(address).Send(sent);
  absl::SleepFor(absl::Seconds(2));
}

const std::vector<std::pair<const char*, std::function<void(const Target&)>>>& Abuses() {
  static const auto* const abuses =
      new std::vector<std::pair<
          const char*, std::function<void(const Target&)>>>{{"none",
                                                             [](const Target&) {
                                                               absl::SleepFor(absl::Seconds(2));
                                                             }},
                                                            {"compressed_request_without_token",
                                                             [](const Target& t) {
                                                               Ask({.server = t.address},
                                                                   EmptyTargets());
                                                             }},
                                                            {"compressed_request",
                                                             [](const Target& t) {
                                                               Ask({.server = t.address,
                                                                    .token_file = t.token_file},
                                                                   EmptyTargets());
                                                             }},
                                                            {"overlapping_targets",
                                                             [](const Target& t) {
                                                               Ask({.server = t.address,
                                                                    .token_file = t.token_file},
                                                                   OverlappingTargets(false));
                                                             }},
                                                            {"overlapping_requirements",
                                                             [](const Target& t) {
                                                               Ask({.server = t.address,
                                                                    .token_file = t.token_file},
                                                                   OverlappingTargets(true));
                                                             }},
                                                            {"endless_http_header",
                                                             [](const Target& t) {
                                                               const TcpClient client(t.url);
                                                               for (int mib = 0;
                                                                    mib < 2000 &&
                                                                    client.Send(std::string(
                                                                        size_t{1} << 20U, 'a'));)
                                                                 ++mib;
                                                             }},
                                                            {"slow_http_clients",
                                                             [](const Target& t) {
                                                               Hold(t.url, 1000,
                                                                    "GET / HTTP/1.1\r\n");
                                                             }},
                                                            {"idle_connections",
                                                             [](const Target& t) {
                                                               Hold(t.address, 2000, "");
                                                             }}};
  return *abuses;
}

// Another caller repeats a wait on one of 500 pools throughout. The first abuse is the baseline.
void Abuse(benchmark::State& state) {
  const auto& [name, abuse] = Abuses()[state.range(0)];
  state.SetLabel(name);
  testing::TestService service;
  const std::string victim_token = service.NewToken("victim", "--role reader --scope *");
  const std::string collector_token = service.NewToken("eu", "--role collector --source eu");
  const std::string abuser_token = service.NewToken("abuser", "--role reader --scope *");
  service.Start("--http 127.0.0.1:0", {"prlimit", "--nofile=1024", "--data=1073741824"});
  testing::Snapshot objects;
  for (int i = 0; i < 500; ++i) {
    const std::string pool = absl::StrCat("pool-", i);
    testing::ClusterApiObjects cluster(testing::ClusterApiObjects::kV1beta2, pool);
    cluster.AddCluster();
    cluster.AddDeployment(pool, 4);
    objects.all().splice(objects.all().end(), cluster.all());
  }
  const auto collector = service.Collect("eu", objects, "--token-file " + collector_token);
  const auto victim = Must(Connect({.server = service.address(), .token_file = victim_token}));
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(testing::ParseRequest("md/pool-0"));
  request.mutable_timeout()->set_seconds(60);
  const auto wait = [&] {
    if (Must(victim->WaitForReady(request, nullptr)).state() != v1::READY)
      state.SkipWithError("the wait did not pass");
  };
  wait();

  std::vector<double> waits;
  for ([[maybe_unused]] auto once : state) {
    const Target target{service.address(), testing::AwaitUrl(service.process()), abuser_token};
    std::future<void> abuser = std::async(std::launch::async, [&, &run = abuse] {
      for (const absl::Time end = absl::Now() + absl::Seconds(6); absl::Now() < end;) run(target);
    });
    // A source confirms about one round in a second, so more waits than that would queue.
    while (abuser.wait_for(std::chrono::milliseconds(1100)) != std::future_status::ready)
      waits.push_back(1000 * SecondsFor(wait));
    abuser.get();
  }
  state.counters["worst_wait_ms"] = Percentile(waits, 100);
  state.counters["peak_mib"] = PeakMib(service.process());
}

ROLLCALL_BENCHMARK(Abuse)->DenseRange(0, static_cast<int>(Abuses().size()) - 1);

}  // namespace
}  // namespace rollcall::bench
