// Prints the table in docs/guides/history.md.

#include <filesystem>
#include <iostream>

#include <absl/strings/str_format.h>

#include "clients/local/local_clients.h"
#include "services/common/files.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/judging.h"

namespace rollcall::testing {
namespace {

struct Errors {
  std::vector<double> ours;  // As shares of the whole rollout, where both methods have an answer.
  std::vector<double> linear;
  int answers = 0;
  int linear_answers = 0;
  int within_range = 0;
};

double Mean(const std::vector<double>& values) {
  return absl::c_accumulate(values, 0.0) / values.size();
}

// Returns the cells of one row: at each quarter, our error and then linear extrapolation's.
std::string Measure(const std::filesystem::path& truth_file, Errors& errors) {
  const json truth = json::parse(ReadFile(truth_file));
  Recording recording = ReadText(Must(
      ReadTextFile(truth_file.parent_path() / (truth_file.stem().stem().string() + ".jsonl.gz"))));
  const absl::Time start = *recording.events.at(truth["starts_at"]).time;
  const absl::Time done = *recording.events.at(truth["done_at"]).time;
  const auto client = NewFileClient(
      Must(Playback::Start(std::move(recording), BuiltinProviders(), Now(), std::nullopt)),
      BuiltinProviders());
  const auto verdict_at = [&](absl::Time time) {
    v1::GetVerdictRequest question = Question(truth["target"]);
    *question.mutable_at() = ToProto(time);
    return Must(client->GetVerdict(question)).verdicts(0);
  };
  const auto error_of = [&](absl::Time finish) {
    return absl::FDivDuration(finish - done, done - start);
  };
  // Linear extrapolation goes by the machines that are up to date and ready.
  const int at_start = verdict_at(start).counts().up_to_date_and_ready();
  const int at_end = verdict_at(done).counts().up_to_date_and_ready();

  std::string cells = " " + FormatRoundedDuration(done - start) + " |";
  for (const double share : {0.25, 0.5, 0.75}) {
    const absl::Time now = start + (done - start) * share;
    const v1::Verdict verdict = verdict_at(now);
    const v1::Estimate& estimate = verdict.estimated_finish();
    const double gone =
        1.0 * (verdict.counts().up_to_date_and_ready() - at_start) / (at_end - at_start);
    const bool has_linear = gone > 0 && std::isfinite(gone);
    const double ours = error_of(FromProto(estimate.likely()));
    const double linear = has_linear ? error_of(start + (now - start) / gone) : 0;
    absl::StrAppend(&cells, " ",
                    verdict.has_estimated_finish() ? absl::StrFormat("%+.0f", 100 * ours) : "none",
                    " / ", has_linear ? absl::StrFormat("%+.0f", 100 * linear) : "none", " |");
    errors.linear_answers += has_linear ? 1 : 0;
    if (!verdict.has_estimated_finish()) continue;
    ++errors.answers;
    errors.within_range +=
        FromProto(estimate.earliest()) <= done && done <= FromProto(estimate.latest()) ? 1 : 0;
    if (!has_linear) continue;
    errors.ours.push_back(std::abs(ours));
    errors.linear.push_back(std::abs(linear));
  }
  return cells;
}

TEST(Estimates, AreCloserThanLinearExtrapolationOnTheRecordings) {
  std::set<std::filesystem::path> truths;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(SourcePath("tests/data/recordings"))) {
    if (file.path().extension() == ".json") truths.insert(file.path());
  }
  Errors errors;
  std::string table;
  for (const auto& truth : truths)
    absl::StrAppend(&table, "| ", truth.stem().stem().string(), " |", Measure(truth, errors), "\n");
  std::cout << table;
  std::cout << absl::StrFormat(
      "%d estimates, %d with the end in their range; %d linear. Mean error where both answer (%d): "
      "%.1f%% and %.1f%%\n",
      errors.answers, errors.within_range, errors.linear_answers, errors.ours.size(),
      100 * Mean(errors.ours), 100 * Mean(errors.linear));
  EXPECT_GT(errors.ours.size(), 25);
  EXPECT_LT(Mean(errors.ours), Mean(errors.linear));
}

}  // namespace
}  // namespace rollcall::testing
