#include "services/engine/rollouts/machine_list.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

// A full snapshot is logged after this many changes per machine. That bounds how far back a reader
// must go, at little cost to the writer.
constexpr int kChangesPerMachine = 8;
constexpr int kMinChangesBetweenSnapshots = 64;

uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32U);
}

uint64_t HashDetails(const MachineFinding& machine) {
  uint64_t hash = machine.record->created();
  for (const absl::string_view text :
       {machine.pool, machine.version, machine.node, machine.zone, machine.size})
    hash = Mix(hash, StableHash(text));
  return hash;
}

uint64_t HashStatus(const MachineFinding& machine) {
  const uint64_t hash = Mix(Mix(machine.stage, machine.up_to_date ? 16 : 32),
                            machine.since ? absl::ToUnixMillis(*machine.since) : 0);
  return machine.cause == nullptr ? hash
                                  : Mix(hash, StableHash(machine.cause->SerializeAsString()));
}

v1::Machine ToStatusOnlyMachine(const MachineFinding& found) {
  v1::Machine machine;
  machine.set_uid(found.record->uid());
  machine.set_stage(found.stage);
  if (found.since) *machine.mutable_since() = ToProto(*found.since);
  machine.set_up_to_date(found.up_to_date);
  if (found.cause != nullptr) *machine.mutable_cause() = *found.cause;
  return machine;
}

}  // namespace

v1::Machine ToMachine(const MachineFinding& found) {
  v1::Machine machine = ToStatusOnlyMachine(found);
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
    const std::vector<MachineFinding>& machines, PoolState& pool_state) {
  std::vector<MachineFingerprint> fingerprints;
  fingerprints.reserve(machines.size());
  uint64_t digest = 0;
  for (const MachineFinding& machine : machines) {
    const MachineFingerprint& fingerprint = fingerprints.emplace_back(MachineFingerprint{
        StableHash(machine.record->uid()), static_cast<uint32_t>(HashDetails(machine)),
        static_cast<uint32_t>(HashStatus(machine))});
    digest += Mix(Mix(fingerprint.uid, fingerprint.details), fingerprint.status);
  }
  const uint64_t logged_digest = pool_state.roster_digest();
  if (digest == logged_digest && digest == digest_) return std::nullopt;

  const auto by_uid = [](const MachineFingerprint& a, const MachineFingerprint& b) {
    return a.uid < b.uid;
  };
  MachineListDelta delta;
  // After a restart or a failed write, `fingerprints_` does not match the log, so write a snapshot.
  delta.set_whole(digest_ != logged_digest || logged_digest == 0 ||
                  pool_state.roster_changes() >
                      kMinChangesBetweenSnapshots + kChangesPerMachine * std::ssize(machines));
  for (size_t i = 0; i < machines.size() && digest != logged_digest; ++i) {
    const auto before = absl::c_lower_bound(fingerprints_, fingerprints[i], by_uid);
    if (delta.whole() || before == fingerprints_.end() || before->uid != fingerprints[i].uid ||
        before->details != fingerprints[i].details) {
      *delta.add_machines() = ToMachine(machines[i]);
    } else if (before->status != fingerprints[i].status) {
      *delta.add_machines() = ToStatusOnlyMachine(machines[i]);
    }
  }
  absl::c_sort(fingerprints, by_uid);
  for (const MachineFingerprint& before : fingerprints_) {
    if (!delta.whole() && !absl::c_binary_search(fingerprints, before, by_uid))
      delta.add_gone(before.uid);
  }
  fingerprints_ = std::move(fingerprints);
  digest_ = digest;
  if (digest == logged_digest) return std::nullopt;
  pool_state.set_roster_digest(digest);
  pool_state.set_roster_changes(
      delta.whole() ? 0 : pool_state.roster_changes() + delta.machines_size() + delta.gone_size());
  return delta;
}

std::vector<uint64_t> ApplyMachineListDelta(const MachineListDelta& delta,
                                            MachineMap& machine_map) {
  std::vector<uint64_t> touched(delta.gone().begin(), delta.gone().end());
  if (delta.whole()) {
    for (const auto& [key, machine] : machine_map) touched.push_back(key);
  }
  for (const uint64_t key : touched) machine_map.erase(key);
  for (const v1::Machine& change : delta.machines()) {
    v1::Machine& machine = machine_map[touched.emplace_back(StableHash(change.uid()))];
    if (change.name().empty()) {
      machine.clear_since();
      machine.clear_up_to_date();
      machine.clear_cause();
    } else {
      machine.Clear();
    }
    machine.MergeFrom(change);
  }
  return touched;
}

}  // namespace rollcall
