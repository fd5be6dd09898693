#include <absl/strings/escaping.h>

#include "tests/e2e/fixture.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

class Kubeconfigs : public EndToEnd {
 protected:
  Outcome StatusWith(const std::string& user, const std::string& cluster = "") {
    return Rollcall("status md/workers" + Direct(api().Kubeconfig(user, cluster)));
  }
  static std::string Contents(const std::string& name) {
    return ReadFile(api().files().Path(name));
  }
  std::string Plugin(const json& status) {
    const json reply = {{"apiVersion", "client.authentication.k8s.io/v1beta1"}, {"status", status}};
    return "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: cat, args: [" +
           scratch.Write("reply", reply.dump()) + "]}";
  }
};

TEST_F(Kubeconfigs, EveryKindOfCredentialIsAccepted) {
  const std::string certificate = Contents("client.crt");
  const std::string key = Contents("client.key");
  EXPECT_EQ(StatusWith("client-certificate: client.crt, client-key: client.key").code, 0);
  EXPECT_EQ(StatusWith("client-certificate-data: " + absl::Base64Escape(certificate) +
                       ", client-key-data: " + absl::Base64Escape(key))
                .code,
            0);
  EXPECT_EQ(StatusWith("token: wrong, tokenFile: " + scratch.Write("token", "admin\n")).code, 0);
  EXPECT_EQ(StatusWith(Plugin({{"token", "admin"}})).code, 0);
  EXPECT_EQ(
      StatusWith(Plugin({{"clientCertificateData", certificate}, {"clientKeyData", key}})).code, 0);
}

TEST_F(Kubeconfigs, RejectedCredentialsGiveUnknownAndNameTheUser) {
  const Outcome wrong = StatusWith("token: hunter2");
  EXPECT_EQ(wrong.code, 3);
  EXPECT_THAT(wrong.out + wrong.err,
              ::testing::AllOf(HasSubstr("401"), ::testing::Not(HasSubstr("hunter2"))));
  EXPECT_THAT(StatusWith("token: admin, as: ann").out, HasSubstr("User \"ann\" cannot list"));
}

TEST_F(Kubeconfigs, TheServersCertificateIsChecked) {
  const std::string ca = "certificate-authority-data: " + absl::Base64Escape(Contents("ca.crt"));
  EXPECT_EQ(StatusWith("token: admin", ca + ", tls-server-name: api.test").code, 0);
  EXPECT_EQ(StatusWith("token: admin", "insecure-skip-tls-verify: true").code, 0);
  for (const std::string& cluster :
       {ca + ", tls-server-name: other.test", std::string("disable-compression: true")}) {
    const Outcome outcome = StatusWith("token: admin", cluster);
    EXPECT_EQ(outcome.code, 3);
    EXPECT_THAT(outcome.out, HasSubstr("certificate"));
  }
}

}  // namespace
}  // namespace rollcall::testing
