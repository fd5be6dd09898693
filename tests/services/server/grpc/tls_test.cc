#include <filesystem>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/support/test_service.h"
#include "tests/support/web_client.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

// Several causes share an exit code, so the message is checked too.
void ExpectFailure(const Outcome& outcome, int exit_code, const std::string& cause) {
  EXPECT_EQ(outcome.code, exit_code) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

class Tls : public ::testing::Test {
 protected:
  Tls() {
    for (const char* ca : {"ca", "other-ca"}) Issue(ca, "", "");
    Issue("service", "ca", "IP:127.0.0.1");
  }

  std::string Path(const std::string& name) { return service.files().Path(name); }
  void Issue(const std::string& name, const std::string& ca, const std::string& subject) {
    std::vector<std::string> command = {"openssl",
                                        "req",
                                        "-x509",
                                        "-newkey",
                                        "ec",
                                        "-pkeyopt",
                                        "ec_paramgen_curve:P-256",
                                        "-nodes",
                                        "-keyout",
                                        Path(name + ".key"),
                                        "-out",
                                        Path(name + ".crt"),
                                        "-subj",
                                        "/CN=" + name};
    if (!ca.empty()) {
      command.insert(command.end(), {"-CA", Path(ca + ".crt"), "-CAkey", Path(ca + ".key"),
                                     "-addext", "subjectAltName=" + subject});
    }
    const Outcome outcome = Process(command).Finish();
    ASSERT_EQ(outcome.code, 0) << outcome;
  }
  std::string CertFlags(const std::string& name) {
    return absl::StrCat(" --tls-cert ", Path(name + ".crt"), " --tls-key ", Path(name + ".key"));
  }
  std::string CaFlag(const std::string& name = "ca") { return " --tls-ca " + Path(name + ".crt"); }

  TestService service;
};

TEST_F(Tls, TheDashboardHasTheSameCertificatesAndRenewal) {
  Issue("reader", "ca", "DNS:reader.test");
  Issue("stranger", "other-ca", "DNS:reader.test");
  ASSERT_EQ(
      service.RunOnDatabase("token create ops --role reader --scope * --certificate reader.test")
          .code,
      0);
  service.Start("--http 127.0.0.1:0 --require-client-cert --client-ca " + Path("ca.crt") +
                CertFlags("service"));
  const std::string url = AwaitUrl(service.process());
  const auto status = [&](const std::string& path, const std::string& client,
                          const std::string& ca = "ca") {
    std::vector<std::string> flags = {"--cacert", Path(ca + ".crt")};
    if (!client.empty())
      flags.insert(flags.end(), {"--cert", Path(client + ".crt"), "--key", Path(client + ".key")});
    return Fetch(url + path, flags).status;
  };
  EXPECT_EQ(status("metrics", "reader"), 200);
  EXPECT_EQ(status("metrics", "service"), 401);
  EXPECT_EQ(status("metrics", "stranger"), 0);
  EXPECT_EQ(status("", ""), 403);
  EXPECT_EQ(status("readyz", ""), 200);
  Issue("service", "other-ca", "IP:127.0.0.1");
  EXPECT_EQ(status("metrics", "reader"), 0);
  EXPECT_EQ(status("metrics", "reader", "other-ca"), 200);
}

TEST_F(Tls, AClientVerifiesTheServicesCaAndName) {
  service.Start(CertFlags("service"));
  EXPECT_EQ(service.RunClient("sources" + CaFlag()).code, 0);
  ExpectFailure(service.RunClient("sources" + CaFlag("other-ca")), 3, "--tls-ca");
  ExpectFailure(service.RunClient("sources --tls-server-name other.test" + CaFlag()), 3,
                "--tls-server-name");
  ExpectFailure(service.RunClient("sources"), 3, "if it has TLS");
}

TEST_F(Tls, ARenewedCertificateIsUsedOnceItsKeyIsThereToo) {
  service.Start(CertFlags("service"));
  Issue("renewed", "other-ca", "IP:127.0.0.1");
  std::filesystem::rename(Path("renewed.crt"), Path("service.crt"));
  EXPECT_EQ(service.RunClient("sources" + CaFlag()).code, 0);
  std::filesystem::rename(Path("renewed.key"), Path("service.key"));
  EXPECT_EQ(service.RunClient("sources" + CaFlag("other-ca")).code, 0);
  EXPECT_EQ(service.RunClient("sources" + CaFlag()).code, 3);
}

TEST_F(Tls, ACollectorReloadsARenewedCertificate) {
  service.NewToken("eu", "--role collector --source eu --certificate eu.test");
  const std::string reader = service.NewToken("ci", "--role reader --scope eu");
  service.Start(CertFlags("service") + " --client-ca " + Path("ca.crt"));
  Issue("agent", "other-ca", "DNS:eu.test");
  const auto collector = service.Collect("eu", FinishedPool(), CaFlag() + CertFlags("agent"));
  ASSERT_TRUE(collector->Prints("trying again")) << collector->Err();
  Issue("agent", "ca", "DNS:eu.test");
  EXPECT_EQ(service.RunClient("wait md/workers --token-file " + reader + CaFlag()).code, 0);
}

TEST_F(Tls, AClientCertificateGivesTheRoleOfItsName) {
  service.NewToken("ci", "--role reader --scope eu --certificate spiffe://test/ci");
  service.Start(CertFlags("service") + " --require-client-cert --client-ca " + Path("ca.crt"));
  Issue("ci", "ca", "URI:spiffe://test/ci");
  Issue("stranger", "ca", "DNS:stranger.test");
  Issue("impostor", "other-ca", "URI:spiffe://test/ci");
  EXPECT_EQ(service.RunClient("sources" + CaFlag() + CertFlags("ci")).code, 0);
  ExpectFailure(service.RunClient("sources" + CaFlag() + CertFlags("stranger")), 3, "is not known");
  ExpectFailure(service.RunClient("sources" + CaFlag() + CertFlags("impostor")), 3, "cannot reach");
  ExpectFailure(service.RunClient("sources" + CaFlag()), 3, "cannot reach");
  ExpectFailure(service.Collect("eu", FinishedPool(), CaFlag() + CertFlags("ci"))->Finish(), 3,
                "needs the collector role");
}

// 192.0.2.1 is reserved for documentation, so a command that passes the check then fails to bind.
TEST_F(Tls, ANonLoopbackAddressRequiresTlsAndAuthentication) {
  const std::string serve = "serve --listen 192.0.2.1:0";
  ExpectFailure(service.RunOnDatabase(serve), 2, "without TLS");
  ExpectFailure(service.RunOnDatabase(serve + CertFlags("service")), 2, "without authentication");
  ExpectFailure(service.RunOnDatabase(serve + " --insecure"), 2, "choose another address");
  service.NewToken("ci", "--role reader --scope *");
  ExpectFailure(service.RunOnDatabase(serve), 2, "without TLS");
  ExpectFailure(service.RunOnDatabase(serve + CertFlags("service")), 2, "choose another address");
}

// 0.0.0.0 is not a loopback address, but it still connects to this machine.
TEST_F(Tls, AClientUsesTlsForAnyAddressButLoopback) {
  service.Start();
  const std::string sources =
      "sources --server 0.0.0.0" + service.address().substr(service.address().find(':'));
  ExpectFailure(Rollcall(sources), 3, "--plaintext");
  EXPECT_EQ(Rollcall(sources + " --plaintext").code, 0);
}

}  // namespace
}  // namespace rollcall::testing
