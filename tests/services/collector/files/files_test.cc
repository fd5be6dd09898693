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
  const v1::Verdict verdict = EvaluateText(o.AsList() + recreated.dump(), "md/workers").verdicts(0);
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

}  // namespace
}  // namespace rollcall::testing
