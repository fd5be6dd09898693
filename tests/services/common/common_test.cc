#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "services/common/address.h"
#include "services/common/json.h"
#include "services/common/selector.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/common/yaml.h"
#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Versions, AreOrderedAsNumbers) {
  for (const auto& [older, newer] :
       std::vector<std::pair<const char*, const char*>>{{"v1.9.0", "v1.10.0"},
                                                        {"1.31", "v1.32.1"},
                                                        {"v1.28.9+rke2r2", "v1.28.9+rke2r10"},
                                                        {"1.29.4-gke.900", "1.29.4-gke.1043002"},
                                                        {"1.27.3-gke.1700", "1.27.5-gke.200"}}) {
    EXPECT_TRUE(OlderVersion(older, newer)) << older;
    EXPECT_FALSE(OlderVersion(newer, older) || SameVersion(older, newer)) << older;
  }
  EXPECT_TRUE(SameVersion("v1.28.9", "1.28.9+rke2r1"));
  EXPECT_TRUE(SameVersion("v1.30.4-eks-1234567", "v1.30.4-eks-7654321"));
  EXPECT_FALSE(SameVersion("latest", "v1.28.9"));
}

TEST(Versions, AreRequiredByWholeComponents) {
  EXPECT_TRUE(SatisfiesVersion("v1.32.1+rke2r1", "1.32"));
  EXPECT_FALSE(SatisfiesVersion("v1.32.1", "1.3"));
  EXPECT_FALSE(SatisfiesVersion("1.32", "1.32.1"));
  EXPECT_FALSE(SatisfiesVersion("v1.32.1+rke2r1", "1.32.1+rke2r2"));
  for (const char* text : {"", "v", "1..2", "1.2.3.4", "1.x", "99999999999999999999"})
    EXPECT_FALSE(Version::Parse(text)) << text;
}

TEST(Selectors, MatchAsKubernetesDoes) {
  const std::map<std::string, std::string> labels = {
      {"role", "infra"}, {"example.com/zone", "a"}, {"empty", ""}};
  const auto matches = [&labels](const char* text) {
    return Must(Selector::Parse(text)).Matches([&labels](absl::string_view key) {
      const auto found = labels.find(std::string(key));
      return found == labels.end() ? nullptr : &found->second;
    });
  };
  for (const char* text :
       {"", "role=infra", "role == infra", "role", "!gpu", "gpu!=yes", "gpu notin (yes)",
        "empty=", "example.com/zone in (a, b),role!=worker"}) {
    EXPECT_TRUE(matches(text)) << text;
  }
  for (const char* text :
       {"role=worker", "!role", "gpu", "gpu=", "role notin (infra)", "role=infra,gpu"})
    EXPECT_FALSE(matches(text)) << text;
  for (const char* text : {"=a", "a=b,", "a in b", "a in (b", "!a=b", "a b", "a=b c"})
    EXPECT_FALSE(Selector::Parse(text).ok()) << text;
}

TEST(Text, FromAClusterCannotActOnATerminalOrAShell) {
  EXPECT_EQ(Printable("a\x1b[2J\nb\xc2\x9b \xe2\x80\xae é\xff"),
            "a\\x1b[2J\\x0ab\\u009b \\u202e é\\xff");  // NOLINT
  EXPECT_EQ(ShellQuote("a; rm 'b'"), R"('a; rm '\''b'\''')");
  EXPECT_EQ(ShellQuote("prod-1"), "prod-1");
  EXPECT_EQ(Excerpt("ééééé", 8), "éé...");
  EXPECT_EQ(Excerpt("a\xff"), "a?");
}

TEST(Text, SimilarNamesAreTyposOrSubstrings) {
  EXPECT_THAT(SimilarNames("wrokers", {"gpu", "workers", "control-plane"}), ElementsAre("workers"));
  EXPECT_THAT(SimilarNames("md-0", {"edge-md-0-x7k2p", "gpu"}), ElementsAre("edge-md-0-x7k2p"));
}

TEST(Times, AreParsedInCommonFormats) {
  EXPECT_EQ(Must(ParseDuration("1d12h")), absl::Hours(36));
  for (const char* text : {"", "10", "-5s", "inf", "d", "5 min"})
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  const absl::Time now = *ParseRfc3339("2026-03-01T13:00:00+01:00");
  EXPECT_EQ(FormatUtc(Must(ParseTimeOrAge("2h ago", now))), "2026-03-01T10:00:00Z");
  EXPECT_EQ(Must(ParseTimeOrAge("2026-03-01", now)), now - absl::Hours(12));
  EXPECT_EQ(FormatRoundedDuration(absl::Minutes(130)), "2 h 10 min");
}

TEST(Addresses, LoopbackIsDecidedWithoutDns) {
  for (const char* text : {"127.0.0.1:1", "127.8.8.8:0", "localhost:7655", "[::1]:7655"})
    EXPECT_TRUE(IsLoopback(Must(Address::Parse(text)).host)) << text;
  for (const char* host : {"0.0.0.0", "[::]", "127.0.0.1.example.com"})
    EXPECT_FALSE(IsLoopback(host)) << host;
  for (const char* text : {"localhost", ":1", "a:b", "a:70000", "http://a:1"})
    EXPECT_FALSE(Address::Parse(text).ok()) << text;
}

TEST(Json, MissingFieldsAreZeroAndTypeMismatchesAreRecorded) {
  JsonParser parser;
  const Json json =
      Must(parser.Parse(R"({"spec": {"replicas": "many", "paused": null, "size": "3"}})"));
  EXPECT_EQ(json["status"]["replicas"].Int() + json["spec"]["size"].Int(), 3);
  EXPECT_FALSE(json["spec"]["paused"].Bool());
  EXPECT_EQ(parser.TakeMismatch(), "");
  EXPECT_EQ(json["spec"]["replicas"].Int(), 0);
  EXPECT_EQ(parser.TakeMismatch(), "replicas is not a whole number");
}

TEST(Yaml, KeepsScalarsAsWrittenAndExpandsAliases) {
  const auto documents =
      Must(YamlToJson("---\n---\na: &x {v: 1.30, t: 03:00, h: 12e45678, n: 3, q: '3', 7: true}\nb: "
                      "{n: 4, <<: *x}\nc: [*x, ~]\n"));
  ASSERT_EQ(documents.size(), 1);
  JsonParser parser;
  const Json json = Must(parser.Parse(documents[0].json));
  EXPECT_EQ(json["a"].Serialize(),
            R"({"v":"1.30","t":"03:00","h":"12e45678","n":3,"q":"3","7":true})");
  EXPECT_EQ(json["b"]["n"].Int(), 4);
  EXPECT_EQ(json["b"]["v"].String(), "1.30");
  EXPECT_EQ(json["c"].Items().at(0).Serialize(), json["a"].Serialize());
}

TEST(Yaml, RejectsUnboundedExpansionAndNesting) {
  std::string bomb = "a0: &a0 [xxxxxxxxxx]\n";
  for (int i = 1; i < 40; ++i)
    absl::StrAppend(&bomb, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  EXPECT_THAT(YamlToJson(bomb).status().ToString(), HasSubstr("aliases expand"));
  EXPECT_THAT(YamlToJson("a: &a [*a]").status().ToString(), HasSubstr("alias"));
  EXPECT_THAT(YamlToJson(std::string(3000, '[') + std::string(3000, ']')).status().ToString(),
              HasSubstr("nested"));
  EXPECT_FALSE(YamlToJson(",").ok());
}

}  // namespace
}  // namespace rollcall::testing
