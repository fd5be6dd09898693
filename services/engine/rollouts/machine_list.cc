#include "services/engine/rollouts/machine_list.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

// With the whole list after this many changes for each machine, a reader never has far to go back,
// and a writer adds little.
constexpr int kChangesPerMachine = 8;
constexpr int kLeastChanges = 64;

uint64_t Mix(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32U);
}

uint64_t DetailsOf(const MachineFinding& machine) {
  uint64_t hash = machine.record->created();
  for (const absl::string_view text :
       {machine.pool, machine.version, machine.node, machine.zone, machine.size})
    hash = Mix(hash, StableHash(text));
  return hash;
}

uint64_t MachineStatusOf(const MachineFinding& machine) {
  return Mix(Mix(machine.stage, machine.up_to_date ? 16 : 32),
             machine.since ? absl::ToUnixMillis(*machine.since) : 0);
}

v1::Machine StandingAlone(const MachineFinding& found) {
  v1::Machine machine;
  machine.set_uid(found.record->uid());
  machine.set_stage(found.stage);
  if (found.since) *machine.mutable_since() = ToProto(*found.since);
  machine.set_up_to_date(found.up_to_date);
  return machine;
}

}  // namespace

v1::Machine ToMachine(const MachineFinding& found) {
  v1::Machine machine = StandingAlone(found);
  machine.set_name(found.record->name());
  machine.set_pool(std::string(found.pool));
  machine.set_version(std::string(found.version));
  machine.set_node(std::string(found.node));
  machine.set_zone(std::string(found.zone));
  machine.set_size(std::string(found.size));
  if (const auto created = TimeIfKnown(found.record->created()))
    *machine.mutable_create_time() = ToProto(*created);
  return machine;
}

std::optional<MachineListDelta> MachineListWriter::Update(
    const std::vector<MachineFinding>& machines, PoolState& memory) {
  std::vector<Print> prints;
  prints.reserve(machines.size());
  uint64_t digest = 0;
  for (const MachineFinding& machine : machines) {
    const Print& print = prints.emplace_back(
        Print{StableHash(machine.record->uid()), static_cast<uint32_t>(DetailsOf(machine)),
              static_cast<uint32_t>(MachineStatusOf(machine))});
    digest += Mix(Mix(print.uid, print.details), print.standing);
  }
  const uint64_t logged = memory.roster_digest();
  if (digest == logged && digest == digest_) return std::nullopt;

  const auto by_uid = [](const Print& a, const Print& b) { return a.uid < b.uid; };
  MachineListDelta machine_list;
  // After a restart or a failed write, what is known here is not what the log has.
  machine_list.set_whole(digest_ != logged || logged == 0 ||
                         memory.roster_changes() >
                             kLeastChanges + kChangesPerMachine * std::ssize(machines));
  for (size_t i = 0; i < machines.size() && digest != logged; ++i) {
    const auto before = absl::c_lower_bound(prints_, prints[i], by_uid);
    if (machine_list.whole() || before == prints_.end() || before->uid != prints[i].uid ||
        before->details != prints[i].details) {
      *machine_list.add_machines() = ToMachine(machines[i]);
    } else if (before->standing != prints[i].standing) {
      *machine_list.add_machines() = StandingAlone(machines[i]);
    }
  }
  absl::c_sort(prints, by_uid);
  for (const Print& before : prints_) {
    if (!machine_list.whole() && !absl::c_binary_search(prints, before, by_uid))
      machine_list.add_gone(before.uid);
  }
  prints_ = std::move(prints);
  digest_ = digest;
  if (digest == logged) return std::nullopt;
  memory.set_roster_digest(digest);
  memory.set_roster_changes(machine_list.whole()
                                ? 0
                                : memory.roster_changes() + machine_list.machines_size() +
                                      machine_list.gone_size());
  return machine_list;
}

std::vector<uint64_t> ApplyMachineListDelta(const MachineListDelta& machine_list,
                                            MachineMap& machine_map) {
  std::vector<uint64_t> touched(machine_list.gone().begin(), machine_list.gone().end());
  if (machine_list.whole()) {
    for (const auto& [key, machine] : machine_map) touched.push_back(key);
  }
  for (const uint64_t key : touched) machine_map.erase(key);
  for (const v1::Machine& change : machine_list.machines()) {
    v1::Machine& machine = machine_map[touched.emplace_back(StableHash(change.uid()))];
    if (change.name().empty()) {
      machine.clear_since();
      machine.clear_up_to_date();
    } else {
      machine.Clear();
    }
    machine.MergeFrom(change);
  }
  return touched;
}

}  // namespace rollcall
