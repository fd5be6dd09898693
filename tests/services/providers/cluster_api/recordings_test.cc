#include <filesystem>

#include <absl/strings/str_replace.h>

#include "clients/local/playback.h"
#include "services/common/files.h"
#include "tests/support/judging.h"

namespace rollcall::testing {
namespace {

std::vector<std::string> Recordings() {
  std::vector<std::string> names;
  for (const std::string folder : {"cluster-api", "field"}) {
    for (const auto& file :
         std::filesystem::directory_iterator(SourcePath("tests/data/recordings/" + folder))) {
      if (file.path().extension() == ".gz")
        names.push_back(folder + "/" + file.path().stem().stem().string());
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

class Recorded : public ::testing::TestWithParam<std::tuple<std::string, bool>> {};

INSTANTIATE_TEST_SUITE_P(ClusterApi, Recorded,
                         ::testing::Combine(::testing::ValuesIn(Recordings()), ::testing::Bool()),
                         [](const auto& test) {
                           return absl::StrReplaceAll(std::get<0>(test.param),
                                                      {{"/", "_"}, {"-", "_"}}) +
                                  (std::get<1>(test.param) ? "_with_nodes" : "_without_nodes");
                         });

TEST_P(Recorded, IsNeverReadyEarlyAndIsReadyAtTheEnd) {
  const auto& [name, with_nodes] = GetParam();
  const json truth =
      json::parse(ReadFile(SourcePath("tests/data/recordings/" + name + ".truth.json")));
  Recording recording = ReadText(Must(ReadTextFile(RecordingPath(name))));
  for (FileEvent& event : recording.events) {
    std::erase_if(event.put, [keep = with_nodes](const v1::Record& record) {
      return !keep && record.kind() == "Node";
    });
  }
  const v1::GetVerdictRequest question = Question(truth["target"]);
  const Query query =
      Must(Query::Parse(question.targets(), question.requirements(), BuiltinProviders()));
  const auto playback =
      Must(Playback::Start(std::move(recording), BuiltinProviders(), Now(), std::nullopt));

  v1::Verdict verdict;
  for (int line = 0; !playback->done(); ++line) {
    playback->PlayOne();
    verdict = Must(playback->Assess(query, Detail::kSummary)).verdicts.at(0);
    if (line < truth["starts_at"] || line >= truth["done_at"]) continue;
    // None of these rollouts is paused, or rests for a quarter of an hour.
    ASSERT_THAT(verdict, Is(v1::PROGRESSING)) << "line " << line;
  }
  EXPECT_THAT(verdict, Is(v1::READY));
}

}  // namespace
}  // namespace rollcall::testing
