#include "tests/support/recordings.h"

#include <filesystem>

#include "clients/local/playback.h"
#include "services/common/files.h"
#include "services/providers/builtin.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {

std::vector<std::string> Recordings(const std::vector<std::string>& folders) {
  std::vector<std::string> names;
  for (const std::string& folder : folders) {
    for (const auto& file :
         std::filesystem::directory_iterator(SourcePath("tests/data/recordings/" + folder))) {
      if (file.path().extension() == ".gz")
        names.push_back(folder + "/" + file.path().stem().stem().string());
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

json TruthOf(const std::string& name) {
  return json::parse(ReadFile(SourcePath("tests/data/recordings/" + name + ".truth.json")));
}

std::vector<v1::Verdict> Replay(const std::string& name, const std::string& words,
                                const std::string& without,
                                const std::function<void(v1::Record&)>& adjust) {
  Recording recording = ReadText(Must(ReadTextFile(RecordingPath(name))));
  for (FileEvent& event : recording.events) {
    std::erase_if(event.put,
                  [&without](const v1::Record& record) { return record.kind() == without; });
    if (adjust) std::for_each(event.put.begin(), event.put.end(), adjust);
  }
  const v1::GetVerdictRequest request = ParseRequest(words);
  Query query = Must(Query::Parse(request.targets(), request.requirements(), BuiltinProviders()));
  const auto playback =
      Must(Playback::Start(std::move(recording), BuiltinProviders(), Now(), std::nullopt));
  std::vector<v1::Verdict> verdicts;
  while (!playback->done()) {
    playback->PlayOne();
    verdicts.push_back(Must(playback->EvaluateQuery(query, Detail::kSummary)).verdicts.at(0));
  }
  return verdicts;
}

}  // namespace rollcall::testing
