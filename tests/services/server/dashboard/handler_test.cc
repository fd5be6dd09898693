// What `--http` serves, apart from how the page looks.

#include <regex>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/support/fake_gke.h"
#include "tests/support/fake_server.h"
#include "tests/support/test_service.h"
#include "tests/support/web_client.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Web : public ::testing::Test {
 protected:
  Web() {
    service.Start("--http 127.0.0.1:0");
    url = AwaitUrl(service.process());
  }

  TestService service;
  std::string url;
};

TEST_F(Web, IsReadOnlyAndWithoutTokensAcceptsOnlyLoopbackHosts) {
  EXPECT_THAT(
      Fetch(url, {"--include"}).body,
      AllOf(HasSubstr("Content-Security-Policy: default-src 'none'"), HasSubstr("<title>")));
  for (const char* host : {"localhost", "LOCALHOST:80", "[::1]:7656", "[::1]"})
    EXPECT_EQ(Fetch(url + "metrics", {"-H", absl::StrCat("Host: ", host)}).status, 200) << host;
  for (const char* path : {"", "metrics", "data/Overview"}) {
    for (const char* host : {"rebound.test", "127.0.0.1.rebound.test:80", "localhost.test"})
      EXPECT_EQ(Fetch(url + path, {"-H", absl::StrCat("Host: ", host)}).status, 403) << host;
    EXPECT_EQ(Fetch(url + path, {"-X", "POST"}).status, 405);
  }
  EXPECT_EQ(Fetch(url + "data/ForgetSource?request=%7B%7D").status, 404);
  EXPECT_EQ(Fetch(url + "data/ListWaits?request=%7B").status, 400);
  const Outcome refused = Rollcall("serve --listen 127.0.0.1:0 --http 0.0.0.0:0 --db " +
                                   service.files().Path("other.db"));
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("without TLS"));
}

TEST_F(Web, MetricsPassPromtoolAndMatchTheAlertsAndTheManual) {
  const FakeServer receiver(
      [](const FakeServer::Request& /*request*/) { return FakeServer::Reply(); });
  const std::string routes = service.files().Write(
      "routes.yaml", "[{name: audit, type: webhook, on: stalled, url: '" + receiver.url() + "'}]");
  service.Start("--http 127.0.0.1:0 --external-url https://rollcall.example.com --notify " +
                routes);
  url = AwaitUrl(service.process());
  GkeProject project;
  project.LeaveWebBehind("1.33.1-gke.1");
  const Process gke(
      RollcallCommand("collect --source gke --server " + service.address(),
                      {"-f", service.files().Write("gke.json", project.clusters.dump())}));
  const Process edge(RollcallCommand("collect --source edge --server " + service.address(),
                                     {"-f", RecordingPath("field/surge-with-failed-machine")}));
  ASSERT_EQ(service.RunClient("wait md/edge-md0 gkenodepool/edge/batch").code, 0);

  const std::string token =
      ReadFile(service.NewToken("scraper", "--role reader --scope * --expires 1d"));
  const std::string metrics =
      Fetch(url + "metrics", {"--oauth2-bearer", token.substr(0, token.find('\n'))}).body;
  const Outcome checked = Process({"promtool", "check", "metrics"}, {}, metrics).Finish();
  EXPECT_EQ(checked.code, 0) << checked;
  EXPECT_THAT(
      metrics,
      AllOf(
          HasSubstr("name=\"edge-md0\",state=\"READY\"} 1"),
          HasSubstr("name=\"edge-md0\",machines=\"ready\"} 4"),
          ::testing::ContainsRegex("skew_at_limit[^\n]*\"web\"\\} 1"),
          HasSubstr(
              "rollout_duration_seconds_sum{kind=\"template_change\",outcome=\"finished\"} 959"),
          HasSubstr("wait_duration_seconds_count{outcome=\"ready\"} 1"),
          ::testing::ContainsRegex(
              "pool_reason[^\n]*\"web\",code=\"[A-Z_]+\",page=\"https://rollcall.example.com/pool"),
          Not(HasSubstr("new22"))));

  const auto names_in = [](const std::string& text, const char* pattern) {
    const std::regex name(pattern);
    return std::set<std::string>(std::sregex_token_iterator(text.begin(), text.end(), name, 1), {});
  };
  const std::set<std::string> exported_names = names_in(metrics, "# TYPE (\\w+)");
  EXPECT_THAT(exported_names, ::testing::IsSupersetOf(names_in(
                                  ReadFile(SourcePath("deploy/helm/rollcall/files/alerts.yaml")),
                                  "(rollcall_\\w+)")));
  EXPECT_THAT(names_in(ReadFile(SourcePath("docs/reference/metrics.md")), "`(rollcall_\\w+)"),
              ::testing::IsSupersetOf(exported_names));
}

TEST_F(Web, NeedsAReadersTokenForAllButProbesAndShowsOnlyItsScopes) {
  const auto bearer_header = [](const std::string& file) {
    return std::vector<std::string>{
        "-H", absl::StrCat("Authorization: Bearer ", absl::StripAsciiWhitespace(ReadFile(file)))};
  };
  const std::string writer = service.NewToken("eu", "--role collector --source eu");
  const std::string admin = service.NewToken("admin", "--role reader --scope *");
  const std::string tenant = service.NewToken("tenant", "--role reader --scope eu/shop");
  Snapshot objects = FinishedPool("web", "shop");
  objects.all().splice(objects.all().end(), FinishedPool("vault", "bank").all());
  const auto collector = service.Collect("eu", objects, "--token-file " + writer);
  ASSERT_EQ(service.RunClient("wait md/vault md/web --token-file " + admin).code, 0);

  for (const char* path : {"metrics", "data/Overview", "data/ListWaits?request=%7B%7D"}) {
    EXPECT_EQ(Fetch(url + path).status, 401);
    EXPECT_EQ(Fetch(url + path, bearer_header(writer)).status, 403);
    EXPECT_THAT(Fetch(url + path, bearer_header(admin)).body, HasSubstr("vault")) << path;
    const Fetched scoped = Fetch(url + path, bearer_header(tenant));
    EXPECT_EQ(scoped.status, 200);
    EXPECT_THAT(scoped.body, Not(::testing::ContainsRegex("vault|bank|ingested"))) << path;
  }
  EXPECT_EQ(Fetch(url + "healthz").status, 200);
  EXPECT_EQ(Fetch(url + "readyz").status, 200);
}

TEST_F(Web, ACollectorIsReadyOnlyWhileConnected) {
  const auto collector = service.Collect("eu", FinishedPool(), "--http 127.0.0.1:0");
  const std::string probes = AwaitUrl(*collector);
  EXPECT_TRUE(Eventually([&] { return Fetch(probes + "readyz").status == 200; }));
  service.Kill();
  EXPECT_TRUE(Eventually([&] { return Fetch(probes + "readyz").status == 503; }));
  EXPECT_EQ(Fetch(probes + "healthz").status, 200);
}

}  // namespace
}  // namespace rollcall::testing
