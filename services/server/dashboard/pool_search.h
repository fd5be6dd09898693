#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "services/engine/engine.h"

namespace rollcall {

// The text in the fleet page's search box. A pool must match every word, in any of these ways:
// the word is in the pool's row on that page; it is a target, such as `md/workers`; it is the code
// of one of the pool's reasons; or it is the full name of one of its machines.
class PoolSearch {
 public:
  // `providers` must outlive the search.
  PoolSearch(absl::string_view text, const Providers& providers);

  // Cached verdicts list no machines, so this evaluates the pools that may have one that a word
  // names. Call it on the engine thread.
  void FindMachines(const Engine& engine, const AccessScope& access, absl::Time now);

  bool Matches(const v1::Verdict& verdict) const;

 private:
  struct Word {
    std::string text;
    std::vector<KindInfo> kinds;  // What the part before a slash refers to.
    // The source and uid of each pool that has a machine of this name.
    absl::flat_hash_set<std::pair<std::string, std::string>> pools_with_machine;

    bool IsTargetOf(const v1::ObjectRef& object) const;
  };

  const Providers& providers_;
  std::vector<Word> words_;
};

}  // namespace rollcall
