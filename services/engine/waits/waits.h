#pragma once

#include <map>
#include <memory>
#include <string>

#include "services/engine/verdicts/evaluate_query.h"
#include "services/engine/waits/rounds.h"
#include "services/engine/waits/wait_log.h"
#include "services/fleet/dependencies.h"

namespace rollcall {

inline constexpr absl::Duration kDefaultTimeout = absl::Hours(1);

// Who has called WaitForReady.
struct CallerInfo {
  std::string name;
  std::string peer;
};

// The open waits. Those that ask the same question share its assessment, and none ends as READY, or
// fails fast, except on a confirmation round that began after the cache last came to say so.
class Waits {
 public:
  Waits(const Providers& providers, const Fleet& fleet, Rounds& rounds, WaitLog& wait_log,
        const Clock& clock, size_t max_waits);
  ~Waits();

  // A timeout of zero asks for one confirmed look, which is what GetVerdict is. With an
  // `caller`, the wait ends through the ledger.
  void Start(const v1::WaitForReadyRequest& request, std::shared_ptr<Waiter> waiter,
             const AccessScope& access = {},
             const std::optional<CallerInfo>& caller = std::nullopt);
  void Cancel(const Waiter* waiter);
  void EndAll(const absl::Status& status);

  size_t open() const { return query_of_waiter_.size(); }

  // With `replica_lagged`, the changes are those of a long while, in which any state may have come
  // and gone.
  void Invalidate(const absl::flat_hash_set<Key>& changes, bool replica_lagged);
  // Returns how long it can be left alone if nothing changes.
  absl::Duration Advance();

 private:
  struct Wait;
  struct SharedQuery;

  // Puts on record a wait that ends with no outcome.
  void Interrupt(const SharedQuery& shared, Wait& wait, absl::string_view why);
  absl::Status Reevaluate(SharedQuery& shared);
  // Returns whether the wait has ended.
  bool Advance(SharedQuery& shared, Wait& wait);
  // Adds to `response` what is missing for want of a confirmation, and returns whether nothing is.
  bool Confirm(const SharedQuery& shared, Wait& wait, v1::WaitForReadyResponse& response);

  const Providers& providers_;
  const Fleet& fleet_;
  Rounds& rounds_;
  WaitLog& wait_log_;
  const Clock& clock_;
  size_t max_waits_;
  std::map<std::string, std::unique_ptr<SharedQuery>> queries_;
  absl::flat_hash_map<const Waiter*, SharedQuery*> query_of_waiter_;
  Dependencies<SharedQuery*> dependencies_;
};

// The assessment as a message of the stream, without an outcome.
v1::WaitForReadyResponse ToResponse(const QueryResult& result, absl::Time now);

// Equal for responses that say the same, whatever their time.
size_t Fingerprint(const v1::WaitForReadyResponse& response);

// Makes a response that says READY say that it has not yet been so for `stable_for`.
void MarkUnstable(absl::Duration stable_for, absl::Time stable_at,
                  v1::WaitForReadyResponse& response);

}  // namespace rollcall
