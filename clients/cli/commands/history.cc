#include <map>

#include <absl/time/clock.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/commands/list_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "clients/cli/targets.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

struct HistoryOptions {
  std::string since;
  bool follow = false;
  OutputFlags output;
  TargetFlags targets;
  DataFlags data;
};

// Prints history entries, skipping a change or verdict whose summary repeats the previous one for
// the same object.
class HistoryPrinter {
 public:
  void Show(const v1::ListHistoryResponse& response) {
    size_t widest = name_width_;
    for (const v1::HistoryEntry& entry : response.entries())
      widest = std::max(widest, DisplayWidth(NameOf(entry)));
    name_width_ = std::min<size_t>(widest, 48);
    std::string text;
    for (const v1::HistoryEntry& entry : response.entries()) text += Line(entry);
    Print(text);
  }

 private:
  static std::string NameOf(const v1::HistoryEntry& entry) {
    const v1::ObjectRef& object = entry.object();
    return Printable(entry.type() == v1::HistoryEntry::GAP
                         ? "source " + object.source()
                         : ShortName(object.kind(), object.name()));
  }

  std::string Line(const v1::HistoryEntry& entry) {
    const bool is_verdict = entry.type() == v1::HistoryEntry::VERDICT;
    const std::string key = absl::StrCat(entry.object().source(), " ", entry.object().uid(),
                                         is_verdict ? " verdict" : "");
    const bool repeats = std::exchange(last_summary_[key], entry.summary()) == entry.summary();
    if (repeats && entry.losses().empty() &&
        (is_verdict || entry.type() == v1::HistoryEntry::CHANGED))
      return "";

    std::string summary = Printable(entry.summary());
    if (entry.type() == v1::HistoryEntry::ADDED) summary.insert(0, "first seen: ");
    if (is_verdict) {
      summary = style_.State(entry.verdict().state()) +
                summary.substr(std::min(summary.find(','), summary.size()));
      const bool stuck =
          entry.verdict().state() > v1::PROGRESSING && !entry.verdict().reasons().empty();
      const std::string cause = stuck ? entry.verdict().reasons(0).message() : "";
      if (stuck) absl::StrAppend(&summary, ": ", Printable(cause.substr(0, cause.find('\n'))));
    }
    std::string name = NameOf(entry);
    name.append(name_width_ - std::min(name_width_, DisplayWidth(name)), ' ');
    const std::string prefix =
        absl::StrCat(style_.DateAndTime(FromProto(entry.time())), "  ", name, "  ");
    std::string lines = absl::StrCat(prefix, summary, "\n");
    for (const v1::Loss& loss : entry.losses())
      absl::StrAppend(&lines, prefix, style_.Red(DescribeLoss(loss)), "\n");
    return lines;
  }

  Style style_ = Style::OfStandardOutput();
  size_t name_width_ = 0;
  std::map<std::string, std::string> last_summary_;
};

absl::StatusOr<int> RunHistory(const HistoryOptions& options) {
  ASSIGN_OR_RETURN(const v1::GetVerdictRequest query,
                   ParseQuery(options.targets, {}, options.data));
  if (query.targets_size() > 1)
    return InvalidArgument("history takes one target; a cluster's history includes all its pools");
  v1::ListHistoryRequest request;
  ASSIGN_OR_RETURN(const std::optional<absl::Time> since,
                   options.data.ParseTime("--since", options.since));
  if (since) *request.mutable_since() = ToProto(*since);
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.targets.namespaces));
  if (backend.is_direct() && !options.follow) {
    return InvalidArgument(
        "a cluster keeps no history; use --server or -f, or --follow to watch from now on");
  }
  ASSIGN_OR_RETURN(const auto namespaced_query,
                   ParseQuery(options.targets, {}, options.data, backend.default_namespace()));
  *request.mutable_target() = namespaced_query.targets(0);
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(namespaced_query));

  HistoryPrinter printer;
  for (bool first = true;; first = false) {
    const absl::StatusOr<v1::ListHistoryResponse> response =
        FetchAllPages(*client, &Client::ListHistory, request);
    // After the first response, --follow retries while the service is unavailable.
    if (!response.ok() && (first || !absl::IsUnavailable(response.status())))
      return response.status();
    if (response.ok()) {
      request.set_page_token(response->resume_token());
      const absl::Time complete_since = FromProto(response->complete_since());
      if (first && response->has_complete_since() && FromProto(request.since()) <= complete_since)
        PrintNotice(absl::StrCat("history up to ", FormatUtc(complete_since),
                                 " has been pruned; only each object's last record remains"));
      if (!options.output.json()) printer.Show(*response);
      if (options.output.json() && (first || !response->entries().empty())) PrintJson(*response);
    }
    if (!options.follow || backend.type() == Backend::Type::kFiles) return 0;
    absl::SleepFor(absl::Seconds(1));
  }
}

}  // namespace

void AddHistoryCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "history", RunHistory, "Show what happened, in order",
                 "  rollcall history md/workers -n prod --since 2h --server 127.0.0.1:7655");
  AddSince(command, options.since);
  Section(command).Switch("--follow", &options.follow, "Keep printing new changes");
  options.output.AddTo(command);
  options.targets.AddTo(command);
  options.data.AddAll(command);
}

}  // namespace rollcall::cli
