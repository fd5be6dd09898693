#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/post_mortem.h"
#include "clients/cli/output/summary.h"
#include "services/common/selector.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::cli {
namespace {

struct ReportOptions {
  std::string rollout;
  PeriodFlags period;
  OutputFlags output;
  TargetFlags targets;
  DataFlags data;
};

absl::StatusOr<v1::GetReportRequest> ToRequest(const ReportOptions& options) {
  v1::GetReportRequest request;
  // Without a kind, a selector applies to the pools of every kind.
  TargetFlags targets = options.targets;
  if (targets.words.empty()) targets.selector.clear();
  ASSIGN_OR_RETURN(*request.mutable_target(), ParseSingleTarget(targets, options.data));
  RETURN_IF_ERROR(Selector::Parse(options.targets.selector).status());
  request.mutable_target()->set_selector(options.targets.selector);
  request.set_rollout_id(options.rollout);
  RETURN_IF_ERROR(SetPeriod(options.period, options.data, request));
  return request;
}

absl::StatusOr<int> RunReport(const ReportOptions& options) {
  ASSIGN_OR_RETURN(const v1::GetReportRequest request, ToRequest(options));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));
  ASSIGN_OR_RETURN(const v1::GetReportResponse response, client->GetReport(request));
  if (options.output.json()) {
    PrintJson(response);
    return 0;
  }
  Document document = response.has_summary() ? SummaryDocument(response.summary(), request.target())
                                             : PostMortemDocument(response.post_mortem());
  if (!response.omissions().empty()) {
    Document::Section& section = document.AddSection("What this leaves out");
    for (const std::string& omission : response.omissions())
      section.lines.push_back(Printable(omission));
  }
  const std::string& format = options.output.format;
  Print(format == "text" ? document.AsText()
                         : (format == "html" ? document.AsHtml() : document.AsMarkdown()));
  return 0;
}

}  // namespace

void AddReportCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "report", RunReport, "Write the post-mortem of a rollout, or sum up a period",
      "  rollcall report md/workers -n prod --server 127.0.0.1:7655\n"
      "  rollcall report --since 2026-11-01 --until 2026-12-01 -o html --server 127.0.0.1:7655");
  Section(command).Add("--rollout", &options.rollout, "ID",
                       "The rollout, as 'rollcall rollouts' lists it (default: the last)");
  options.period.AddTo(command);
  options.output.AddTo(command, {"markdown", "html"});
  options.targets.AddTo(command);
  options.data.AddService(command);
  options.data.AddFiles(command);
}

}  // namespace rollcall::cli
