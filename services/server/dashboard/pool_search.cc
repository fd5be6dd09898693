#include "services/server/dashboard/pool_search.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "services/engine/verdicts/evaluate.h"

namespace rollcall {
namespace {

// These bound the work that one search does on the engine thread.
constexpr size_t kMaxWords = 16;
constexpr size_t kMaxClustersPerMachineName = 20;

// A source, and the name of a cluster in it, which is empty if the source is the cluster.
using ClusterName = std::pair<std::string, std::string>;

std::set<ClusterName> ClustersWithMachine(const Fleet& fleet, const Providers& providers,
                                          const std::string& name, const AccessScope& access) {
  std::set<ClusterName> clusters;
  for (const auto& [provider, kind] : providers.kinds()) {
    if (kind.category != v1::Record::CATEGORY_MACHINE && kind.category != v1::Record::CATEGORY_NODE)
      continue;
    const Key key = keys::Named({kind.group, kind.name}, "", name);
    for (const auto& [source_name, source] : fleet.sources()) {
      for (const Object* machine : source.Lookup(key)) {
        if (clusters.size() < kMaxClustersPerMachineName &&
            access.Allows(source_name, machine->record()))
          clusters.emplace(source_name, machine->record().cluster());
      }
    }
  }
  for (const Link& link : fleet.links().all()) {
    if (link.IsUsed() && clusters.contains({link.nodes_source, ""}))
      clusters.emplace(link.cluster.source, link.cluster.name);
  }
  return clusters;
}

// What the fleet page shows of a pool, in lower case.
std::string RowText(const v1::Verdict& verdict) {
  const v1::ObjectRef& object = verdict.object();
  std::string text = absl::StrCat(
      v1::State_Name(verdict.state()), " ", object.kind(), " ", object.name(), " ", object.source(),
      " ", object.namespace_(), " ", object.cluster(), " ", object.location(), " ",
      verdict.versions().desired(), " ", absl::StrJoin(verdict.versions().current(), " "),
      verdict.has_lag() ? " lagging " : " ");
  if (!verdict.reasons().empty() && verdict.reasons(0).severity() == v1::Reason::BLOCKER) {
    const std::string& message = verdict.reasons(0).message();
    text.append(message, 0, message.find('\n'));
  }
  absl::AsciiStrToLower(&text);
  return text;
}

}  // namespace

PoolSearch::PoolSearch(absl::string_view text, const Providers& providers) : providers_(providers) {
  for (const absl::string_view typed : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    if (words_.size() == kMaxWords) break;
    Word& word = words_.emplace_back();
    word.text = absl::AsciiStrToLower(typed);
    if (const size_t slash = typed.find('/'); slash != absl::string_view::npos)
      word.kinds = providers.ResolveKind(typed.substr(0, slash), "").value_or(word.kinds);
  }
}

void PoolSearch::FindMachines(const Engine& engine, const AccessScope& access, absl::Time now) {
  for (Word& word : words_) {
    const std::set<ClusterName> clusters =
        ClustersWithMachine(engine.fleet(), providers_, word.text, access);
    if (clusters.empty()) continue;
    const auto is_named = [&word](const MachineFinding& machine) {
      return machine.record->name() == word.text || machine.node == word.text;
    };
    engine.pools().ForEachAfter(
        "", [&](const std::string& /*position*/, const Source& source, const Object& pool) {
          const v1::ObjectRef& object = pool.pool_entry()->verdict().object();
          if (!clusters.contains({source.name(), object.cluster()})) return true;
          const Evaluation evaluation =
              Evaluate(providers_, View(source, now), pool, Requirements(), Detail::kWithMachines);
          if (absl::c_any_of(evaluation.machines, is_named))
            word.pools_with_machine.emplace(object.source(), object.uid());
          return true;
        });
  }
}

bool PoolSearch::Word::IsTargetOf(const v1::ObjectRef& object) const {
  const auto is_its_kind = [&object](const KindInfo& kind) {
    return absl::EqualsIgnoreCase(kind.name, object.kind());
  };
  return absl::c_any_of(kinds, is_its_kind) &&
         absl::StartsWithIgnoreCase(object.name(), text.substr(text.find('/') + 1));
}

bool PoolSearch::Matches(const v1::Verdict& verdict) const {
  if (words_.empty()) return true;
  const std::string row = RowText(verdict);
  const v1::ObjectRef& object = verdict.object();
  return absl::c_all_of(words_, [&](const Word& word) {
    const auto has_code = [&word](const v1::Reason& reason) {
      return absl::EqualsIgnoreCase(reason.code(), word.text);
    };
    return absl::StrContains(row, word.text) || word.IsTargetOf(object) ||
           absl::c_any_of(verdict.reasons(), has_code) ||
           word.pools_with_machine.contains(std::pair(object.source(), object.uid()));
  });
}

}  // namespace rollcall
