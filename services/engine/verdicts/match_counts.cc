#include "services/engine/verdicts/match_counts.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

namespace rollcall {

void MatchCounts::Add(const v1::Verdict& verdict, const std::vector<MachineFinding>& machines,
                      const v1::Record& record) {
  const v1::ObjectRef& object = verdict.object();
  if (object.uid().empty()) return;
  sources_.insert(object.source());
  int listed = 0;
  for (const MachineFinding& machine : machines) {
    if (machine.stage != v1::Machine::READY) continue;
    const bool is_node = machine.record->category() == v1::Record::CATEGORY_NODE;
    (is_node ? nodes_ : machines_).insert(machine.record);
    ++listed;
  }
  if (!HasStoredVerdict(record)) return;
  const bool is_cluster = record.category() != v1::Record::CATEGORY_POOL;
  const std::string cluster = absl::StrJoin(
      {object.source(), object.location(), object.namespace_(), object.cluster()}, "/");
  unlisted_[cluster][is_cluster ? "" : object.uid()] = verdict.counts().ready() - listed;
}

int64_t MatchCounts::Ready() const {
  // One pool may count a machine, and another its Node.
  absl::flat_hash_set<absl::string_view> provider_ids;
  for (const v1::Record* machine : machines_) provider_ids.insert(machine->alias());
  int64_t ready = std::ssize(machines_) + absl::c_count_if(nodes_, [&](const v1::Record* node) {
                    return node->alias().empty() || !provider_ids.contains(node->alias());
                  });
  for (const auto& [cluster, pools] : unlisted_) {
    for (const auto& [uid, count] : pools) ready += uid.empty() || !pools.contains("") ? count : 0;
  }
  return ready;
}

}  // namespace rollcall
