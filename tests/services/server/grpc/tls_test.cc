#include <filesystem>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/support/test_service.h"
#include "tests/support/web_client.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

class Tls : public ::testing::Test {
 protected:
  Tls() {
    for (const char* authority : {"ca", "other-ca"}) Issue(authority, "", "");
    Issue("service", "ca", "IP:127.0.0.1");
  }

  std::string Path(const std::string& name) { return served.files().Path(name); }
  void Issue(const std::string& name, const std::string& authority, const std::string& subject) {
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
    if (!authority.empty()) {
      command.insert(command.end(),
                     {"-CA", Path(authority + ".crt"), "-CAkey", Path(authority + ".key"),
                      "-addext", "subjectAltName=" + subject});
    }
    const Outcome outcome = Process(command).Finish();
    ASSERT_EQ(outcome.code, 0) << outcome;
  }
  std::string Presenting(const std::string& name) {
    return absl::StrCat(" --tls-cert ", Path(name + ".crt"), " --tls-key ", Path(name + ".key"));
  }
  std::string Trusting(const std::string& name = "ca") {
    return " --tls-ca " + Path(name + ".crt");
  }

  TestService served;
};

TEST_F(Tls, TheDashboardHasTheSameCertificatesAndRenewal) {
  Issue("reader", "ca", "DNS:reader.test");
  Issue("stranger", "other-ca", "DNS:reader.test");
  ASSERT_EQ(served.Tend("token create ops --role reader --scope * --certificate reader.test").code,
            0);
  served.Start("--http 127.0.0.1:0 --require-client-cert --client-ca " + Path("ca.crt") +
               Presenting("service"));
  const std::string url = AwaitUrl(served.process());
  const auto status = [&](const std::string& path, const std::string& client,
                          const std::string& authority = "ca") {
    std::vector<std::string> flags = {"--cacert", Path(authority + ".crt")};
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

TEST_F(Tls, AClientChecksTheServicesAuthorityAndName) {
  served.Start(Presenting("service"));
  EXPECT_EQ(served.Ask("sources" + Trusting()).code, 0);
  EXPECT_THAT(served.Ask("sources" + Trusting("other-ca")).err, HasSubstr("--tls-ca"));
  EXPECT_THAT(served.Ask("sources --tls-server-name other.test" + Trusting()).err,
              HasSubstr("--tls-server-name"));
  EXPECT_THAT(served.Ask("sources").err, HasSubstr("if it has TLS"));
}

TEST_F(Tls, ARenewedCertificateIsUsedOnceItsKeyIsThereToo) {
  served.Start(Presenting("service"));
  Issue("renewed", "other-ca", "IP:127.0.0.1");
  std::filesystem::rename(Path("renewed.crt"), Path("service.crt"));
  EXPECT_EQ(served.Ask("sources" + Trusting()).code, 0);
  std::filesystem::rename(Path("renewed.key"), Path("service.key"));
  EXPECT_EQ(served.Ask("sources" + Trusting("other-ca")).code, 0);
  EXPECT_EQ(served.Ask("sources" + Trusting()).code, 3);
}

TEST_F(Tls, ACollectorTakesUpARenewedCertificate) {
  served.NewToken("eu", "--role collector --source eu --certificate eu.test");
  const std::string reader = served.NewToken("ci", "--role reader --scope eu");
  served.Start(Presenting("service") + " --client-ca " + Path("ca.crt"));
  Issue("agent", "other-ca", "DNS:eu.test");
  const auto collector = served.Collect("eu", FinishedPool(), Trusting() + Presenting("agent"));
  ASSERT_TRUE(collector->Prints("trying again")) << collector->Err();
  Issue("agent", "ca", "DNS:eu.test");
  EXPECT_EQ(served.Ask("wait md/workers --token-file " + reader + Trusting()).code, 0);
}

TEST_F(Tls, AClientCertificateGivesTheRoleOfItsName) {
  served.NewToken("ci", "--role reader --scope eu --certificate spiffe://test/ci");
  served.Start(Presenting("service") + " --require-client-cert --client-ca " + Path("ca.crt"));
  Issue("ci", "ca", "URI:spiffe://test/ci");
  Issue("stranger", "ca", "DNS:stranger.test");
  Issue("impostor", "other-ca", "URI:spiffe://test/ci");
  EXPECT_EQ(served.Ask("sources" + Trusting() + Presenting("ci")).code, 0);
  EXPECT_THAT(served.Ask("sources" + Trusting() + Presenting("stranger")).err,
              HasSubstr("is not known"));
  EXPECT_THAT(served.Ask("sources" + Trusting() + Presenting("impostor")).err,
              HasSubstr("cannot reach"));
  EXPECT_THAT(served.Ask("sources" + Trusting()).err, HasSubstr("cannot reach"));
  EXPECT_THAT(served.Collect("eu", FinishedPool(), Trusting() + Presenting("ci"))->Finish().err,
              HasSubstr("needs the collector role"));
}

// 192.0.2.1 is for documentation, so no machine has it, and getting past the guard fails to bind.
TEST_F(Tls, TheNetworkIsServedOnlyWithTlsAndAuthentication) {
  const std::string serve = "serve --listen 192.0.2.1:0";
  EXPECT_THAT(served.Tend(serve).err, HasSubstr("without TLS"));
  EXPECT_THAT(served.Tend(serve + Presenting("service")).err, HasSubstr("without authentication"));
  EXPECT_THAT(served.Tend(serve + " --insecure").err, HasSubstr("is the port in use"));
  served.NewToken("ci", "--role reader --scope *");
  EXPECT_THAT(served.Tend(serve).err, HasSubstr("without TLS"));
  EXPECT_THAT(served.Tend(serve + Presenting("service")).err, HasSubstr("is the port in use"));
}

// The unspecified address is not loopback by name, and leads to this machine all the same.
TEST_F(Tls, AClientUsesItForAnyAddressButLoopback) {
  served.Start();
  const std::string sources =
      "sources --server 0.0.0.0" + served.address().substr(served.address().find(':'));
  EXPECT_THAT(Rollcall(sources).err, HasSubstr("--plaintext"));
  EXPECT_EQ(Rollcall(sources + " --plaintext").code, 0);
}

}  // namespace
}  // namespace rollcall::testing
