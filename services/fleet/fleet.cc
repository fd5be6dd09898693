#include "services/fleet/fleet.h"

namespace rollcall {
namespace {

// About 150 MB.
constexpr size_t kMostParsed = 50'000;
constexpr size_t kPercentKeptAtLeisure = 98;

}  // namespace

const Source* Fleet::FindSource(const std::string& name) const {
  const auto found = sources_.find(name);
  return found == sources_.end() ? nullptr : &found->second;
}

Source& Fleet::SourceNamed(const std::string& name) {
  return sources_.try_emplace(name, name, *this, desk_).first->second;
}

void Fleet::Apply(const LogEntry& entry) {
  if (!entry.IsDelta() && !entry.IsJudgement()) return;
  Source& source = SourceNamed(entry.source);
  if (entry.IsJudgement()) {
    Object* object = source.FindByUid(entry.record->uid());
    if (object == nullptr) return;
    if (entry.type == LogEntry::Type::kMemory && object->judgement() != nullptr) {
      auto judgement = std::make_shared<v1::Judgement>(*object->judgement());
      *judgement->mutable_memory() = entry.judgement->memory();
      object->SetJudgement(std::move(judgement));
    } else {
      object->SetJudgement(entry.judgement);
    }
    Touch(source, keys::Memory(entry.record->uid()));
    return;
  }
  for (const Key key : entry.IsDeletion() ? source.Remove(entry.record) : source.Put(entry.record))
    Touch(source, key);
}

void Fleet::Tidy(bool at_leisure) {
  desk_.Clear(
      std::min(kMostParsed, desk_.size() * (at_leisure ? kPercentKeptAtLeisure : 100) / 100));
}

void Fleet::SetState(NamedSourceState source, absl::Time now) {
  Source& updated = SourceNamed(source.name);
  if (source.state.forgotten()) {
    Touch(updated, keys::Sight());
    sights_.erase(&updated);
    sources_.erase(source.name);
    return;
  }
  updated.set_state(std::move(source.state));
  CheckFreshness(updated, now);
}

void Fleet::CheckFreshness(absl::Time now) {
  for (const auto& [name, source] : sources_) CheckFreshness(source, now);
}

void Fleet::CheckFreshness(const Source& source, absl::Time now) {
  const size_t sight = source.SightFingerprint(now);
  if (std::exchange(sights_[&source], sight) != sight) Touch(source, keys::Sight());
}

void Fleet::Touch(const Source& source, Key key) {
  if (!tracks_changes_) return;
  changes_.insert(key);
  changes_.insert(keys::Within(source.name(), key));
}

}  // namespace rollcall
