// Compares the estimated finish time with linear extrapolation, and prints the errors of both.
// docs/internals/benchmarks.md summarizes the results.

#include <filesystem>
#include <iostream>

#include <absl/strings/str_format.h>

#include "clients/local/local_clients.h"
#include "services/common/files.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

struct Errors {
  // Absolute errors as fractions of the rollout's length, where both methods give an estimate.
  std::vector<double> ours;
  std::vector<double> linear;
  int estimates = 0;
  int linear_estimates = 0;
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
    v1::GetVerdictRequest request = ParseRequest(truth["target"]);
    *request.mutable_at() = ToProto(time);
    return Must(client->GetVerdict(request)).verdicts(0);
  };
  const auto error_of = [&](absl::Time finish) {
    return absl::FDivDuration(finish - done, done - start);
  };
  // Linear extrapolation uses the number of machines that are up to date and ready.
  const int at_start = verdict_at(start).counts().up_to_date_and_ready();
  const int at_end = verdict_at(done).counts().up_to_date_and_ready();

  std::string cells = " " + FormatRoundedDuration(done - start) + " |";
  for (const double fraction : {0.25, 0.5, 0.75}) {
    const absl::Time now = start + (done - start) * fraction;
    const v1::Verdict verdict = verdict_at(now);
    const v1::Estimate& estimate = verdict.estimated_finish();
    const double progress =
        1.0 * (verdict.counts().up_to_date_and_ready() - at_start) / (at_end - at_start);
    const bool has_linear = progress > 0 && std::isfinite(progress);
    const double ours = error_of(FromProto(estimate.likely()));
    const double linear = has_linear ? error_of(start + (now - start) / progress) : 0;
    absl::StrAppend(&cells, " ",
                    verdict.has_estimated_finish() ? absl::StrFormat("%+.0f", 100 * ours) : "none",
                    " / ", has_linear ? absl::StrFormat("%+.0f", 100 * linear) : "none", " |");
    errors.linear_estimates += has_linear ? 1 : 0;
    if (!verdict.has_estimated_finish()) continue;
    ++errors.estimates;
    errors.within_range +=
        FromProto(estimate.earliest()) <= done && done <= FromProto(estimate.latest()) ? 1 : 0;
    if (!has_linear) continue;
    errors.ours.push_back(std::abs(ours));
    errors.linear.push_back(std::abs(linear));
  }
  return cells;
}

// Measures every recording under `folder`, and prints a row for each and a summary.
Errors MeasureAll(const std::vector<std::string>& folders) {
  std::set<std::filesystem::path> truths;
  for (const std::string& folder : folders) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(SourcePath("tests/data/" + folder))) {
      if (file.path().extension() == ".json") truths.insert(file.path());
    }
  }
  Errors errors;
  std::string table;
  for (const auto& truth : truths)
    absl::StrAppend(&table, "| ", truth.stem().stem().string(), " |", Measure(truth, errors), "\n");
  std::cout << table;
  std::cout << absl::StrFormat(
      "%d estimates, %d with the end in their range; %d linear. Mean error where both answer (%d): "
      "%.1f%% and %.1f%%\n",
      errors.estimates, errors.within_range, errors.linear_estimates, errors.ours.size(),
      100 * Mean(errors.ours), 100 * Mean(errors.linear));
  return errors;
}

TEST(Estimates, AreCloserThanLinearExtrapolationOnTheRecordingsUsedForTuning) {
  const Errors errors =
      MeasureAll({"recordings/cluster-api", "recordings/field", "recordings/karpenter"});
  EXPECT_GT(errors.ours.size(), 25);
  EXPECT_LT(Mean(errors.ours), Mean(errors.linear));
}

// Do not tune the estimator on these recordings.
TEST(Estimates, AreCloserThanLinearExtrapolationOnHeldOutRecordings) {
  const Errors errors = MeasureAll({"held-out-recordings"});
  EXPECT_GT(errors.ours.size(), 10);
  EXPECT_LT(Mean(errors.ours), Mean(errors.linear));
}

}  // namespace
}  // namespace rollcall::testing
