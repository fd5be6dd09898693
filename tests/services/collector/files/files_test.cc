#include "services/common/files.h"

#include <absl/strings/str_replace.h>

#include "services/providers/builtin.h"
#include "tests/support/process.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;

class Files : public ::testing::Test {
 protected:
  Files() {
    o.AddWholeCluster();
    o.MakeDraining("workers-a-0", "* Pod shop/café-0: waiting for completion");
  }

  std::string WrapEachObject(const std::string& before, const std::string& after) {
    std::string text;
    for (const json& object : o.all()) text += before + object.dump() + after;
    return text;
  }
  std::string VerdictOn(const std::string& bytes) {
    return EvaluateText(Must(ReadTextFile(scratch.Write("file", bytes))), "cluster/edge")
        .DebugString();
  }
  std::string ErrorOf(const std::string& bytes) {
    const auto documents = ReadDocuments({scratch.Write("file", bytes)});
    const absl::Status status = documents.ok()
                                    ? ReadRecording(*documents, BuiltinProviders()).status()
                                    : documents.status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return status.ToString();
  }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
  Scratch scratch;
};

TEST_F(Files, EveryFormatAndEncodingGivesTheSameVerdict) {
  const std::string list = o.AsList();
  const std::string expected = VerdictOn(list);
  ASSERT_THAT(expected, HasSubstr("MACHINE_DELETING"));
  std::map<std::string, std::string> forms = {
      {"CRLF", absl::StrReplaceAll(list, {{"\n", "\r\n"}})},
      {"byte-order mark", "\xEF\xBB\xBF" + list},
      {"UTF-16", Process({"iconv", "-f", "UTF-8", "-t", "UTF-16"}, {}, list).Finish().out},
      {"gzip", Process({"gzip"}, {}, list).Finish().out},
      {"warnings",
       "Warning: v1beta1 is deprecated\nW0301 12:00:00.0 1 gcp.go:1] old plugin\n" + list},
      {"bare array", json(o.all()).dump()},
      {"concatenated", WrapEachObject("", "")},
      {"YAML documents", WrapEachObject("---\n# a comment\n", "\n")},
      {"watch stream", WrapEachObject(R"({"type": "ADDED", "object": )", "}\n")},
      {"twice", list + list}};
  o.all().reverse();
  forms["reversed"] = o.AsList();
  for (const auto& [name, bytes] : forms) EXPECT_EQ(VerdictOn(bytes), expected) << name;
}

TEST_F(Files, TheHigherResourceVersionWinsInEitherOrder) {
  json newer = o["workers"];
  o["workers"]["metadata"]["resourceVersion"] = "99";
  newer["metadata"]["resourceVersion"] = "100";
  newer["spec"]["replicas"] = 7;
  for (const std::string& text : {newer.dump() + o.AsList(), o.AsList() + newer.dump()}) {
    EXPECT_EQ(EvaluateText(text, "md/workers").verdicts(0).counts().desired(), 7);
  }
}

TEST_F(Files, ARecreatedObjectReplacesTheOldOne) {
  json recreated = o["workers"];
  recreated["metadata"]["uid"] = "second";
  const v1::Verdict verdict =
      EvaluateText(o.AsList() + json{{"type", "ADDED"}, {"object", recreated}}.dump(), "md/workers")
          .verdicts(0);
  EXPECT_EQ(verdict.object().uid(), "second");
  EXPECT_EQ(verdict.counts().total(), 0);
}

TEST_F(Files, ItemsOfABuiltInListTakeTheirKindFromIt) {
  const Recording recording = ReadText(
      R"({"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "n"}}]})");
  EXPECT_EQ(recording.events.at(0).put.at(0).kind(), "Node");
}

TEST_F(Files, InvalidFilesAreRejectedWithTheCause) {
  const std::string gzip = Process({"gzip"}, {}, o.AsList()).Finish().out;
  EXPECT_THAT(ErrorOf(""), HasSubstr("empty"));
  EXPECT_THAT(ErrorOf("Warning: only this\n"), HasSubstr("empty"));
  EXPECT_THAT(ErrorOf("{}\n" + o.AsList().substr(0, 900)),
              HasSubstr("file:2: the JSON that begins here is cut short"));
  EXPECT_THAT(ErrorOf(gzip.substr(0, gzip.size() / 2)), HasSubstr("cut short"));
  EXPECT_THAT(ErrorOf("apiVersion: v1\nitems:\n- kind: Machine\n"), HasSubstr("cut short"));
  EXPECT_THAT(ErrorOf("NAME   CLUSTER   READY\nworkers   edge   3\n"), HasSubstr("-o yaml"));
  EXPECT_THAT(ErrorOf("a: b\n c: [\n"), HasSubstr("line 2"));
  EXPECT_THAT(ErrorOf("hello"), HasSubstr("not a Kubernetes object"));
  EXPECT_THAT(ErrorOf(R"({"kind": "Status", "message": "forbidden"})"), HasSubstr("forbidden"));
  EXPECT_THAT(ErrorOf(R"({"type": "ERROR", "object": {"message": "too old"}})"),
              HasSubstr("changes are missing"));
  EXPECT_THAT(ReadDocuments({scratch.Path("")}).status().ToString(), HasSubstr("directory"));
}

TEST_F(Files, YamlOutputsAppendedToOneFileAreAllRead) {
  const std::string appended = WrapEachObject("apiVersion: v1\nitems:\n- ", "\nkind: List\n");
  EXPECT_EQ(VerdictOn(appended), VerdictOn(o.AsList()));
}

TEST_F(Files, AnErrorFromKubectlIsReportedWithItsLine) {
  for (const std::string error :
       {"Error from server (Forbidden): no", "error: the server doesn't have a resource type"})
    EXPECT_THAT(ErrorOf("apiVersion: v1\nitems: []\nkind: List\n" + error),
                HasSubstr("file:4: this is an error from kubectl"));
}

TEST_F(Files, APageIsReadOnlyWithTheRestOfItsList) {
  json first = json::parse(o.AsList());
  json last = first;
  last["items"] = json::array({first["items"].back()});
  first["items"].erase(first["items"].size() - 1);
  first["metadata"] = {{"continue", "x"}, {"remainingItemCount", 1}};
  EXPECT_THAT(ErrorOf(first.dump()), HasSubstr("one page of a longer list"));
  EXPECT_EQ(VerdictOn(first.dump() + last.dump()), VerdictOn(o.AsList()));
}

TEST_F(Files, NamesakesFromTwoClustersAreRefused) {
  const std::string first = o.AsList();
  o["workers"]["metadata"]["uid"] = "from-another-cluster";
  EXPECT_THAT(ErrorOf(first + o.AsList()), HasSubstr("two clusters"));
}

TEST_F(Files, MalformedOwnersOrCountsMakeThePoolUnknown) {
  for (const json& owners : {json("workers-a"), json::array({5}), json::array({{{"uid", "x"}}})}) {
    ClusterApiObjects spoiled = o;
    spoiled["workers-a-0"]["metadata"]["ownerReferences"] = owners;
    EXPECT_THAT(VerdictFor(spoiled, "md/workers"), Is(v1::UNKNOWN)) << owners;
  }
  o["workers"]["spec"]["replicas"] = -1;
  EXPECT_THAT(VerdictFor(o, "md/workers"), Is(v1::UNKNOWN));
}

TEST_F(Files, AnErrorNamesTheLineOfItsCause) {
  const std::string node = R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}})";
  EXPECT_THAT(ErrorOf("{\"kind\": \"List\",\n\"items\": [\n" + node + ",\n{oops}]}"),
              HasSubstr("file:4:"));
  EXPECT_THAT(ErrorOf("{\"kind\": \"List\",\n\"items\": [\n" + node + ",\n{\"a\": 1}]}"),
              HasSubstr("file:4:"));
  EXPECT_THAT(ErrorOf("kind: List\nitems:\n- " + node + "\n- a: 1\n"), HasSubstr("file:4:"));
}

}  // namespace
}  // namespace rollcall::testing
