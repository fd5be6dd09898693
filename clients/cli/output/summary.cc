#include "clients/cli/output/summary.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "clients/cli/output/rollouts.h"
#include "clients/cli/output/verdicts.h"
#include "clients/cli/output/waits.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

using Section = Document::Section;

double Seconds(const google::protobuf::Duration& duration) {
  return absl::ToDoubleSeconds(FromProto(duration));
}

std::string PoolName(const v1::ObjectRef& object) { return Title(object, /*with_source=*/true); }

// `cells`, followed by the count, the median, the 95th percentile and the longest.
Document::Row RowOf(std::vector<std::string> cells, const v1::Percentiles& durations) {
  cells.insert(cells.end(), {absl::StrCat(durations.count()), FormatDuration(durations.median()),
                             FormatDuration(durations.p95()), FormatDuration(durations.max())});
  return {std::move(cells), Seconds(durations.p95())};
}

void AddOutcomes(const v1::Summary& summary, Section& section) {
  const v1::Summary::Outcomes& outcomes = summary.outcomes();
  const int total =
      outcomes.finished() + outcomes.superseded() + outcomes.pool_deleted() + outcomes.running();
  if (total == 0) {
    section.lines = {"none began"};
    return;
  }
  section.lines = {absl::StrCat(total, " began: ", outcomes.finished(), " finished, ",
                                outcomes.superseded(), " superseded, ", outcomes.pool_deleted(),
                                " ended by the pool's deletion, ", outcomes.running(),
                                " still running")};
  section.intervals.assign(summary.intervals().begin(), summary.intervals().end());
}

void AddProviders(const v1::Summary& summary, Section& section) {
  section.columns = {"Provider", "Kind", "Finished", "Median", "p95", "Longest"};
  section.literal_columns = {"Provider"};
  section.bar_column = "p95";
  for (const v1::Summary::ProviderDurations& row : summary.providers()) {
    const bool is_total = row.kind() == v1::Rollout::KIND_UNSPECIFIED;
    const auto same_provider = [&row](const auto& other) {
      return other.provider() == row.provider();
    };
    if (is_total && absl::c_count_if(summary.providers(), same_provider) == 2) continue;
    section.rows.push_back(
        RowOf({Printable(row.provider()),
               is_total ? "all" : EnumToWords(v1::Rollout::Kind_Name(row.kind()))},
              row.durations()));
  }
}

void AddStages(const v1::Summary& summary, Section& section) {
  section.columns = {"Stage", "Machines", "Median", "p95", "Longest"};
  section.bar_column = "p95";
  for (const v1::Summary::StageDurations& row : summary.stages())
    section.rows.push_back(
        RowOf({EnumToWords(v1::Machine::Stage_Name(row.stage()))}, row.durations()));
}

void AddCauses(const v1::Summary& summary, Section& section) {
  if (summary.causes().empty()) return;
  section.lines = {FormatDuration(summary.lost()) + " lost in all, counting each machine's time"};
  section.columns = {"Lost", "Rollouts", "Code", "Worst in", "Rollout", "Cause there"};
  section.literal_columns = {"Code", "Worst in", "Rollout", "Cause there"};
  section.bar_column = "Lost";
  for (const v1::CauseTotal& total : summary.causes()) {
    section.rows.push_back({{FormatDuration(total.lost()), absl::StrCat(total.rollouts()),
                             Printable(total.cause().code()), PoolName(total.worst_pool()),
                             Printable(total.worst_rollout_id()), DescribeCause(total)},
                            Seconds(total.lost())});
  }
}

void AddSlowestPools(const v1::Summary& summary, Section& section) {
  section.columns = {"Pool", "Longest", "Rollout", "Finished", "Median", "Lost"};
  section.literal_columns = {"Pool", "Rollout"};
  section.bar_column = "Longest";
  for (const v1::Summary::Pool& pool : summary.slowest_pools()) {
    const v1::Percentiles& durations = pool.durations();
    section.rows.push_back({{PoolName(pool.object()), FormatDuration(durations.max()),
                             Printable(pool.longest_rollout_id()), absl::StrCat(durations.count()),
                             FormatDuration(durations.median()),
                             Seconds(pool.lost()) > 0 ? FormatDuration(pool.lost()) : ""},
                            Seconds(durations.max())});
  }
}

std::string MedianAndP95(const v1::Percentiles& durations) {
  return absl::StrCat("a median of ", FormatDuration(durations.median()), ", and a p95 of ",
                      FormatDuration(durations.p95()));
}

void AddGates(const v1::Summary::Gates& gates, Section& section) {
  section.lines = {absl::StrCat(gates.passed(), " passed, ", gates.timed_out(), " timed out, ",
                                gates.failed_fast(), " gave up, ", gates.interrupted(),
                                " interrupted")};
  if (gates.passed() > 0)
    section.lines.push_back("those that passed took " + MedianAndP95(gates.durations()));
  section.columns = {"Failed with", "Waits"};
  section.literal_columns = {"Failed with"};
  section.bar_column = "Waits";
  for (const auto& [code, count] : gates.failure_codes())
    section.rows.push_back({{Printable(code), absl::StrCat(count)}, static_cast<double>(count)});
  absl::c_sort(section.rows, [](const Document::Row& a, const Document::Row& b) {
    return std::tie(b.bar, a.cells) < std::tie(a.bar, b.cells);
  });
}

void AddLag(const v1::Summary::LagTotals& lag, Section& section) {
  section.lines = {lag.pools() == 0 ? "no pool was behind its control plane"
                                    : absl::StrCat(Pluralize(lag.pools(), "pool"),
                                                   " behind the control plane, and ",
                                                   lag.still_behind(), " still behind at the end")};
  if (lag.catch_ups().count() > 0)
    section.lines.push_back("catching up took " + MedianAndP95(lag.catch_ups()));
  section.columns = {"Pool", "Behind for", "At the end"};
  section.literal_columns = {"Pool"};
  section.bar_column = "Behind for";
  for (const v1::Summary::LaggingPool& pool : lag.longest()) {
    section.rows.push_back({{PoolName(pool.object()), FormatDuration(pool.duration()),
                             pool.still_behind() ? "behind" : "caught up"},
                            Seconds(pool.duration())});
  }
}

}  // namespace

Document SummaryDocument(const v1::Summary& summary, const v1::Target& target) {
  Document document{.title = absl::StrCat("Rollouts from ", FormatReportTime(summary.since()),
                                          " to ", FormatReportTime(summary.until()), " UTC")};
  v1::WaitForReadyRequest selection;
  *selection.add_targets() = target;
  if (const std::string arguments = FormatArguments(selection); !arguments.empty())
    document.AddSection("").lines = {"selected by " + arguments};
  AddOutcomes(summary, document.AddSection("Rollouts"));
  AddProviders(summary, document.AddSection("Duration by provider"));
  AddStages(summary, document.AddSection("Duration by stage"));
  AddCauses(summary, document.AddSection("Causes that cost the most time"));
  AddSlowestPools(summary, document.AddSection("Slowest pools"));
  AddGates(summary.gates(), document.AddSection("Gates"));
  AddLag(summary.lag(), document.AddSection("Lag"));
  return document;
}

}  // namespace rollcall::cli
