#include <absl/algorithm/container.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "services/collector/kubernetes/client/credentials.h"
#include "services/common/http/proxy.h"
#include "services/common/simulated_clock.h"
#include "services/common/times.h"
#include "tests/support/environment.h"

namespace rollcall::kube {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Must;
using ::testing::Not;

class Kubeconfig : public ::testing::Test {
 protected:
  absl::StatusOr<Config> Load(const std::string& user,
                              const std::string& cluster = "server: https://a.test") {
    return LoadConfig(
        {.explicit_path = scratch.Write(
             "config",
             absl::StrCat(
                 "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n",
                 "clusters: [{name: c, cluster: {", cluster, "}}]\nusers: [{name: u, user: {", user,
                 "}}]\n"))});
  }
  Config WithPlugin(const std::string& script, const std::string& more = "") {
    scratch.Write("bin/plugin", "#!/bin/sh\n" + script, /*executable=*/true);
    return Must(
        Load("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: "
             "bin/plugin" +
             more + "}"));
  }

  testing::Scratch scratch;
  SimulatedClock clock{*ParseRfc3339("2026-03-01T12:00:00Z")};
};

TEST_F(Kubeconfig, FilesAreMergedAndTheFirstDefinitionOfAnEntryWins) {
  const std::string first = scratch.Write(
      "a/config",
      "clusters: [{name: c, cluster: {server: 'https://first.test/k8s/'}}]\nusers: null\n");
  const std::string second = scratch.Write("b/config", R"({"current-context": "x",
    "clusters": [{"name": "c", "cluster": {"server": "https://second.test", "tls-server-name": "lost"}}],
    "users": [{"name": "u", "user": {"tokenFile": "token"}}],
    "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u", "namespace": "prod"}},
                 {"name": "y", "context": {"cluster": "c"}}]})");
  scratch.Write("b/token", "secret");
  ConfigSearch search{.path_list =
                          absl::StrCat(":", first, ":", scratch.Path("absent"), ":", second)};
  const Config config = Must(LoadConfig(search));
  EXPECT_EQ(config.server, "https://first.test/k8s");
  EXPECT_EQ(config.connection.server_name, "");
  EXPECT_EQ(config.token_file, scratch.Path("b/token"));
  EXPECT_EQ(config.ns, "prod");
  search.context = "y";
  EXPECT_EQ(Must(LoadConfig(search)).ns, "default");
  search.context = "z";
  EXPECT_THAT(LoadConfig(search).status().ToString(),
              HasSubstr("no context named 'z'; available: x, y"));
}

TEST_F(Kubeconfig, EveryEncodingGivesTheSameConfig) {
  ASSERT_TRUE(Load("token: secret").ok());
  const std::string clean = testing::ReadFile(scratch.Path("config"));
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean) utf16 += {c, '\0'};
  const auto load = [this](const std::string& bytes) {
    return LoadConfig({.explicit_path = scratch.Write("config", bytes)});
  };
  for (const std::string& bytes :
       {absl::StrReplaceAll(clean, {{"\n", "\r\n"}}), "\xEF\xBB\xBF" + clean, utf16,
        "Warning: this is deprecated\n" + clean, absl::StrCat("---\n", clean, "---\n", clean)}) {
    EXPECT_EQ(Must(load(bytes)).server, "https://a.test") << bytes;
  }
  for (const std::string& bytes : {std::string(), clean.substr(0, clean.size() - 5),
                                   std::string("CURRENT   NAME\n*         x\n")}) {
    EXPECT_TRUE(absl::IsInvalidArgument(load(bytes).status())) << bytes;
  }
}

TEST_F(Kubeconfig, ErrorsNameTheCauseAndNeverQuoteSecrets) {
  const std::string ca =
      "certificate-authority-data: " + absl::Base64Escape("-----BEGIN CERTIFICATE-----");
  for (const auto& [user, cluster, words] : std::vector<std::array<std::string, 3>>{
           {"", "server: 'ftp://a'", "not a URL"},
           {"", "server: a, insecure-skip-tls-verify: true, " + ca, "remove one"},
           {"", "server: a, certificate-authority: absent.crt", "absent.crt: No such file"},
           {"", "server: a, proxy-url: 'ftp://user:hunter2@p'", "proxy-url"},
           {"client-key-data: 'hunter2!'", "server: a", "not base64"},
           {"auth-provider: {name: gcp}", "server: a", "exec plugin"},
           {"token: [hunter2]", "server: a", "token is not text"},
           {"exec: {command: x}", "server: a", "apiVersion"}}) {
    const absl::Status status = Load(user, cluster).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << words;
    EXPECT_THAT(status.ToString(), AllOf(HasSubstr(words), HasSubstr(scratch.Path("config")),
                                         Not(HasSubstr("hunter2"))));
  }
}

TEST_F(Kubeconfig, APodUsesItsServiceAccountWhoseTokenRotates) {
  scratch.Write("sa/ca.crt", "-----BEGIN CERTIFICATE-----");
  scratch.Write("sa/namespace", "rollcall\n");
  scratch.Write("sa/token", "one\n");
  const Config config = Must(LoadConfig({.home = scratch.Path("home"),
                                         .service_host = "::1",
                                         .service_port = "443",
                                         .service_account_directory = scratch.Path("sa")}));
  EXPECT_EQ(config.server, "https://[::1]:443");
  EXPECT_EQ(config.ns, "rollcall");

  Credentials credentials(config, clock);
  const auto header = [&credentials] { return Must(credentials.Get()).headers.at(0); };
  EXPECT_EQ(header(), "Authorization: Bearer one");
  scratch.Write("sa/token", "two");
  EXPECT_EQ(header(), "Authorization: Bearer one");
  clock.Advance(absl::Minutes(1));
  EXPECT_EQ(header(), "Authorization: Bearer two");
  scratch.Write("sa/token", "three");
  credentials.Reject(Must(credentials.Get()));
  EXPECT_EQ(header(), "Authorization: Bearer three");
  scratch.Write("sa/token", "");
  clock.Advance(absl::Minutes(1));
  EXPECT_EQ(header(), "Authorization: Bearer three");
}

TEST_F(Kubeconfig, ImpersonationIsHonouredAndNoSecretGoesOverPlainHttp) {
  Credentials credentials(
      Must(Load("token: secret, as: ann, as-groups: [ops]", "server: 'http://a.test'")), clock);
  EXPECT_THAT(Must(credentials.Get()).headers,
              ElementsAre("Impersonate-User: ann", "Impersonate-Group: ops"));
}

TEST_F(Kubeconfig, APluginsTokenIsCachedUntilItExpiresOrIsRejected) {
  Credentials credentials(
      WithPlugin(
          R"(
    echo "$1 $GREETING $KUBERNETES_EXEC_INFO" >>"$(dirname "$0")/runs"
    echo '{"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": "t", "expirationTimestamp": "2026-03-01T13:00:00Z"}}')",
          ", args: ['a b;c'], env: [{name: GREETING, value: hello}], provideClusterInfo: true"),
      clock);
  const auto runs = [this] {
    return absl::c_count(testing::ReadFile(scratch.Path("bin/runs")), '\n');
  };
  const Credentials::RequestAuth first = Must(credentials.Get());
  clock.Advance(absl::Minutes(59));
  EXPECT_THAT(Must(credentials.Get()).headers, ElementsAre("Authorization: Bearer t"));
  EXPECT_THAT(testing::ReadFile(scratch.Path("bin/runs")),
              AllOf(HasSubstr("a b;c hello {"), HasSubstr(R"("server":"https://a.test")")));
  EXPECT_EQ(runs(), 1);
  for (int watch = 0; watch < 3; ++watch) {
    credentials.Reject(first);
    Must(credentials.Get());
  }
  EXPECT_EQ(runs(), 2);
  clock.Advance(absl::Minutes(1));
  Must(credentials.Get());
  EXPECT_EQ(runs(), 3);
}

TEST_F(Kubeconfig, APluginFailureShowsItsStderrAndNeverItsStdout) {
  const auto error = [this](const Config& config) {
    return Credentials(config, clock).Get().status().ToString();
  };
  EXPECT_THAT(error(WithPlugin("echo hunter2; echo please log in >&2; exit 1")),
              AllOf(HasSubstr("please log in"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(error(WithPlugin("echo hunter2")),
              AllOf(HasSubstr("ExecCredential"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(error(WithPlugin("", "-absent, installHint: install it with apt")),
              AllOf(HasSubstr("NOT_FOUND"), HasSubstr("install it with apt")));
}

TEST_F(Kubeconfig, AnOidcTokenIsReadAgainAfterKubectlRefreshesIt) {
  Credentials credentials(Must(Load("auth-provider: {name: oidc, config: {id-token: first}}")),
                          clock);
  EXPECT_THAT(Must(credentials.Get()).headers, ElementsAre("Authorization: Bearer first"));
  Must(Load("auth-provider: {name: oidc, config: {id-token: second}}"));
  clock.Advance(absl::Minutes(2));
  EXPECT_THAT(Must(credentials.Get()).headers, ElementsAre("Authorization: Bearer second"));
}

TEST_F(Kubeconfig, InAPodAnEmptyKubeconfigFallsBackToTheServiceAccount) {
  for (const char* file : {"token", "ca.crt", "namespace"})
    scratch.Write(std::string("account/") + file, "mounted");
  ConfigSearch search{.path_list = scratch.Write("empty", "")};
  search.service_host = "10.0.0.1";
  search.service_port = "443";
  search.service_account_directory = scratch.Path("account");
  EXPECT_EQ(Must(LoadConfig(search)).server, "https://10.0.0.1:443");
  EXPECT_EQ(Must(LoadConfig(search)).ns, "mounted");
  search.pod_namespace = "given";
  EXPECT_EQ(Must(LoadConfig(search)).ns, "given");
}

TEST(NoProxy, FollowsTheRulesOfGo) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"https://api.corp.test", "*.corp.test", true},
      {"https://corp.test", "*.corp.test", false},
      {"https://corp.test", ".corp.test", false},
      {"https://a.corp.test", " x, CORP.test ", true},
      {"https://acorp.test", "corp.test", false},
      {"https://corp.test:6443", "corp.test:6443", true},
      {"https://corp.test", "corp.test:6443", false},
      {"https://10.1.2.3", "10.0.0.0/8", true},
      {"https://11.1.2.3", "10.0.0.0/8", false},
      {"https://[fd00::1]:6443", "fd00::/8", true},
      {"https://localhost", "", true},
      {"https://corp.test", "*", true}};
  for (const auto& [url, no_proxy, bypasses] : cases)
    EXPECT_EQ(BypassesProxy(Url::Parse(url).value_or(Url()), no_proxy), bypasses)
        << url << " with " << no_proxy;
}

}  // namespace
}  // namespace rollcall::kube
