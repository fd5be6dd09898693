#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/history_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/file.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

struct ExportOptions {
  std::string since;
  std::string until;
  std::string path = "-";
  TargetFlags targets;
  DataFlags data;
};

using Entry = v1::HistoryEntry;

// Collects the entries between two times. They are preceded by an ADDED entry for each object that
// existed at the start.
class TimeWindow {
 public:
  TimeWindow(std::optional<absl::Time> since, std::optional<absl::Time> until)
      : since_(since), until_(until) {}

  void Add(Entry entry) {
    if (source_.empty()) source_ = entry.object().source();
    const absl::Time time = FromProto(entry.time());
    if (until_ && time > *until_) return;
    if (!since_ || time >= *since_ || !in_window_.empty())
      return in_window_.push_back(std::move(entry));
    if (entry.type() == Entry::DELETED) existing_.erase(entry.object().uid());
    if (entry.type() != Entry::ADDED && entry.type() != Entry::CHANGED) return;
    entry.set_type(Entry::ADDED);
    *entry.mutable_time() = ToProto(*since_);
    existing_[entry.object().uid()] = entry;
  }

  const std::string& source() const { return source_; }

  std::vector<Entry> Finish() {
    std::vector<Entry> entries;
    entries.reserve(existing_.size() + in_window_.size());
    for (auto& [uid, entry] : existing_) entries.push_back(std::move(entry));
    absl::c_move(in_window_, std::back_inserter(entries));
    return entries;
  }

 private:
  std::optional<absl::Time> since_;
  std::optional<absl::Time> until_;
  std::string source_;
  std::map<std::string, Entry> existing_;  // By uid.
  std::vector<Entry> in_window_;
};

// A reader whose scope is limited to namespaces receives no cluster-scoped objects. The export must
// not claim to cover those kinds, or a replay would conclude that there were none.
bool IsCoveredByExport(const v1::Scope& scope, const std::vector<Entry>& entries) {
  const std::optional<KindInfo> kind = BuiltinProviders().Describe({scope.group(), scope.kind()});
  return (kind && kind->namespaced) || absl::c_any_of(entries, [](const Entry& entry) {
           return entry.type() != Entry::GAP && entry.object().namespace_().empty();
         });
}

absl::StatusOr<std::string> FormatHeader(Client& client, const std::string& source,
                                         const std::vector<Entry>& entries) {
  v1::ListSourcesRequest request;
  request.set_source(source);
  ASSIGN_OR_RETURN(const v1::ListSourcesResponse sources, client.ListSources(request));
  std::vector<std::string> kinds;
  for (const v1::Source& known : sources.sources()) {
    for (const v1::ScopeCoverage& entry : known.coverage().scopes()) {
      if (entry.status() == v1::ScopeCoverage::WATCHING &&
          IsCoveredByExport(entry.scope(), entries))
        kinds.push_back(ToJson(entry.scope()));
    }
  }
  return absl::StrFormat(
      "{\"rollcallExport\":%d,\"time\":%s,\"version\":%s,\"source\":%s,\"kinds\":[%s]}\n",
      kExportFormat, ToJson(entries[0].time()), JsonQuote(ROLLCALL_VERSION), JsonQuote(source),
      absl::StrJoin(kinds, ","));
}

absl::StatusOr<int> RunExport(const ExportOptions& options) {
  if (options.targets.words.empty())
    return InvalidArgument("export needs a target, such as machinedeployment/workers");
  v1::ListHistoryRequest request;
  request.set_with_evidence(true);
  request.set_page_size(1000);
  ASSIGN_OR_RETURN(*request.mutable_target(), ParseSingleTarget(options.targets, options.data));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> since,
                   options.data.ParseTime("--since", options.since));
  ASSIGN_OR_RETURN(const std::optional<absl::Time> until,
                   options.data.ParseTime("--until", options.until));
  if (since && until && *until < *since) return InvalidArgument("--until is before --since");
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, OpenHistory(options.data));

  TimeWindow window(since, until);
  std::optional<absl::Time> complete_since;
  do {
    ASSIGN_OR_RETURN(v1::ListHistoryResponse page, client->ListHistory(request));
    for (Entry& entry : *page.mutable_entries()) window.Add(std::move(entry));
    if (page.has_complete_since()) complete_since = FromProto(page.complete_since());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  const std::vector<Entry> entries = window.Finish();
  if (entries.empty())
    return InvalidArgument("the target has no history before that time; give a later --until");
  if (complete_since && since <= complete_since)
    PrintNotice(absl::StrCat("history up to ", FormatUtc(*complete_since),
                             " has been pruned; only each object's last record remains"));

  ASSIGN_OR_RETURN(const std::string header, FormatHeader(*client, window.source(), entries));
  ASSIGN_OR_RETURN(OutputFile output, OutputFile::Create(options.path));
  output.Write(header);
  for (const Entry& entry : entries) output.Write(ToJson(entry) + "\n");
  RETURN_IF_ERROR(output.Close());
  PrintNotice(absl::StrCat("exported ", Pluralize(std::ssize(entries), "event"),
                           ", with names, labels and messages from the cluster"));
  return 0;
}

}  // namespace

void AddExportCommand(Command& program) {
  const auto [command, options] = AddCommand(
      program, "export", RunExport, "Save a target's history for 'rollcall replay'",
      "  rollcall export md/workers --since 2h --to bug.jsonl.gz --server 127.0.0.1:7655");
  AddSince(command, options.since);
  Section section(command);
  section.Add("--until", &options.until, "TIME", "End at this time, or this long ago");
  section.Add("--to", &options.path, "FILE",
              "A new file, compressed if it ends in .gz (default standard output)");
  options.targets.AddTo(command);
  options.data.AddService(command);
  options.data.AddFiles(command);
}

}  // namespace rollcall::cli
