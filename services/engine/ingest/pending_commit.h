#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "rollcall/store.h"
#include "rollcall/v1/sync.pb.h"
#include "services/fleet/source.h"

namespace rollcall {

// The size of the records that the source has stored on the day (UTC) of `now`.
int64_t BytesStoredToday(const v1::SourceState& state, absl::Time now);

// What one source has sent since the last commit, converted to log entries. It is an overlay that
// leaves the fleet unchanged, because a change must not affect verdicts until it is durable.
class PendingCommit {
 public:
  // `source` is null for a new source. Entries are appended to `entries`.
  PendingCommit(std::string name, const Source* source, std::vector<LogEntry>& entries,
                absl::Time now);

  const v1::SourceState& state() const { return state_; }

  // Starts a stream. If its collector run differs from the last one, records a gap.
  void Begin(const v1::Hello& hello);
  // Ignores a batch that is already stored. Returns ABORTED if an earlier batch is missing, and
  // INVALID_ARGUMENT if the batch is malformed. Nothing is staged on error.
  absl::Status Add(v1::Batch batch);
  void Heartbeat(v1::Coverage coverage);
  // Records that changes since `since` may have been missed.
  void RecordGap(absl::Time since);
  // Counts an interruption in which no change was lost.
  void CountGap() { state_.set_gaps(state_.gaps() + 1); }
  // Removes every object, and then the source.
  void Forget();
  void MarkRefused(absl::string_view why) { state_.set_refusal(std::string(why)); }
  void MarkConfirmed() { state_.set_last_confirmed(absl::ToUnixMillis(now_)); }

 private:
  using RecordPtr = std::shared_ptr<const v1::Record>;

  const Object* Stored(const std::string& uid) const;
  RecordPtr Current(const std::string& uid) const;
  void Put(v1::Record record, absl::Time observed);
  void Remove(RecordPtr last, LogEntry::Type type, absl::Time observed);
  void RemoveMissing(const v1::Inventory& inventory, absl::Time observed,
                     const std::string& start_uid = "", const std::string& end_uid = "");
  void EndRollout(const RecordPtr& pool);

  void EndGap();
  void LogGap();
  void Log(LogEntry::Type type, RecordPtr record, absl::Time observed);

  std::string name_;
  const Source* source_;
  std::vector<LogEntry>& entries_;
  absl::Time now_;
  v1::SourceState state_;
  absl::flat_hash_map<std::string, RecordPtr> changed_;  // By uid; null once removed.
};

}  // namespace rollcall
