#include "services/server/auth/grants_file.h"

#include <filesystem>

#include <gmock/gmock.h>

#include "services/common/simulated_clock.h"
#include "services/server/auth/authorizer.h"
#include "services/server/auth/tokens.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/environment.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kFirst(32, 'a');
const std::string kSecond(32, 'b');
constexpr const char* kReader = "- {name: ci, role: reader, scope: '*', token-file: ci.token}\n";
constexpr const char* kCollector =
    "- {name: eu, role: collector, source: eu, certificate: eu.test}\n";

class GrantsFile : public ::testing::Test {
 protected:
  absl::Status Start(const std::string& yaml) {
    auto grants = WithGrantsFile(Must(OpenSqliteGrants(scratch.Path("rollcall.db"), true)),
                                 scratch.Write("grants.yaml", yaml), clock);
    if (!grants.ok()) return grants.status();
    authorizer = std::make_unique<Authorizer>(*std::move(grants), clock);
    return absl::OkStatus();
  }
  bool Authorizes(const std::string& token) {
    clock.Advance(absl::Seconds(1));
    return authorizer->Authorize({token}, {Grant::Role::kReader}).ok();
  }
  // Opens a call with `kFirst`, and returns whether `change` ends it.
  bool EndsACall(const std::function<void()>& change) {
    const auto ended = std::make_shared<bool>(false);
    authorizer->WatchRevocation(Must(authorizer->Authorize({kFirst}, {Grant::Role::kReader})),
                                ended, [&ended = *ended](const absl::Status&) { ended = true; });
    change();
    clock.Advance(absl::Seconds(1));
    authorizer->EndRevokedCalls();
    return *ended;
  }

  Scratch scratch;
  std::string token_file = scratch.Write("ci.token", kFirst + "\r\n");
  SimulatedClock clock{Now()};
  std::unique_ptr<Authorizer> authorizer;
};

TEST_F(GrantsFile, GrantsApplyAlongsideStoredOnesAndAreNotStored) {
  ASSERT_EQ(Start(std::string(kReader) + kCollector), absl::OkStatus());
  const auto stored = Must(OpenSqliteGrants(scratch.Path("rollcall.db"), false));
  EXPECT_TRUE(Must(stored->List()).empty());
  EXPECT_TRUE(Authorizes(kFirst));
  EXPECT_FALSE(Authorizes(kSecond));
  EXPECT_FALSE(Authorizes(""));
  EXPECT_EQ(Must(authorizer->Authorize({"", {"eu.test"}}, {Grant::Role::kCollector})).source, "eu");
  EXPECT_FALSE(authorizer->Authorize({kFirst}, {Grant::Role::kCollector}).ok());
  ASSERT_TRUE(stored
                  ->Add({.name = "x",
                         .credential = CredentialOfToken(kSecond),
                         .scopes = {"*"},
                         .created = Now()})
                  .ok());
  EXPECT_TRUE(Authorizes(kSecond));
}

TEST_F(GrantsFile, ANewTokenReplacesTheOldAndEndsItsCalls) {
  ASSERT_TRUE(Start(kReader).ok());
  EXPECT_TRUE(EndsACall([this] { scratch.Write("ci.token", kSecond); }));
  EXPECT_FALSE(Authorizes(kFirst));
  EXPECT_TRUE(Authorizes(kSecond));
}

TEST_F(GrantsFile, ANarrowerScopeEndsCallsAndAnotherEntryDoesNot) {
  ASSERT_TRUE(Start(kReader).ok());
  EXPECT_FALSE(
      EndsACall([this] { scratch.Write("grants.yaml", std::string(kCollector) + kReader); }));
  EXPECT_TRUE(EndsACall([this] {
    scratch.Write("grants.yaml", "- {name: ci, role: reader, scope: eu, token-file: ci.token}");
  }));
  EXPECT_TRUE(Authorizes(kFirst));
}

TEST_F(GrantsFile, AnInvalidFileIsIgnoredButAMissingTokenIsStillRevoked) {
  ASSERT_TRUE(Start(kReader).ok());
  for (const char* broken : {"", "- {name: [", "- {name: ci}"})
    EXPECT_FALSE(EndsACall([&] { scratch.Write("grants.yaml", broken); })) << broken;
  EXPECT_TRUE(EndsACall([this] { std::filesystem::remove(token_file); }));
  EXPECT_FALSE(Authorizes(kFirst));
}

TEST_F(GrantsFile, AnEmptiedListAuthorizesNobody) {
  ASSERT_TRUE(Start(kReader).ok());
  scratch.Write("grants.yaml", "[]");
  EXPECT_FALSE(Authorizes(kFirst));
  EXPECT_FALSE(Authorizes(""));
}

TEST_F(GrantsFile, AMissingOrDuplicateTokenAtStartupDisablesOnlyItsGrant) {
  ASSERT_EQ(Start(std::string(kReader) +
                  "- {name: gone, role: reader, scope: '*', token-file: gone.token}\n"
                  "- {name: twin, role: collector, source: eu, token-file: ci.token}"),
            absl::OkStatus());
  EXPECT_TRUE(Authorizes(kFirst));
  EXPECT_FALSE(Authorizes(""));
  EXPECT_FALSE(authorizer->Authorize({kFirst}, {Grant::Role::kCollector}).ok());
}

TEST_F(GrantsFile, StartupErrorsNameTheCauseAndNeverQuoteTheToken) {
  scratch.Write("short.token", "hunter2");
  const std::string ci = "- {name: ci, role: reader, ";
  for (const auto& [yaml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"[]", "has no entries"},
           {"ci: reader", "must be a list"},
           {ci + "scope: '*', token: hunter2}",
            "entry 1: unknown key 'token'; did you mean token-file?"},
           {ci + "scope: '*', token-file: hunter2}", "ci: cannot read its token-file"},
           {ci + "scope: '*', token-file: short.token}", "32 characters"},
           {ci + "scope: '*'}", "either token-file or certificate"},
           {ci + "source: eu, token-file: ci.token}", "a reader needs a scope"},
           {ci + "scope: [eu, {a: b}], token-file: ci.token}", "entry 1"},
           {"- {name: ci, role: owner}", "reader, collector or admin"}}) {
    EXPECT_THAT(std::string(Start(yaml).message()),
                AllOf(HasSubstr(cause), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(GrantsFile, AGrantExpiresAndItsOpenCallsEnd) {
  ASSERT_EQ(Start("- {name: ci, role: reader, scope: '*', token-file: ci.token, expires: "
                  "'2026-03-01T13:00:00Z'}"),
            absl::OkStatus());
  EXPECT_FALSE(EndsACall([this] { clock.Advance(absl::Minutes(59)); }));
  EXPECT_TRUE(EndsACall([this] { clock.Advance(absl::Minutes(1)); }));
  EXPECT_THAT(authorizer->Authorize({kFirst}, kReadRoles).status().ToString(),
              ::testing::HasSubstr("ci expired at"));
  EXPECT_FALSE(Start("- {name: ci, role: admin, token-file: ci.token, expires: soon}").ok());
}

TEST_F(GrantsFile, EachGrantHasItsOwnRequestRate) {
  ASSERT_EQ(Start(std::string(kReader) + kCollector), absl::OkStatus());
  const auto burst = [this] {
    int allowed = 0;
    while (authorizer->Authorize({kFirst}, kReadRoles).ok()) ++allowed;
    return allowed;
  };
  EXPECT_EQ(burst(), 30 * 500);
  EXPECT_TRUE(authorizer->Authorize({"", {"eu.test"}}, {Grant::Role::kCollector}).ok());
  clock.Advance(absl::Seconds(1));
  EXPECT_EQ(burst(), 500);
}

}  // namespace
}  // namespace rollcall::testing
