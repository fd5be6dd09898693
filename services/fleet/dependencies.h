#pragma once

#include <algorithm>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "services/fleet/keys.h"

namespace rollcall {

// Tracks the keys that each reader last read, so that a change invalidates only the affected
// readers.
template <typename Reader>
class Dependencies {
 public:
  // Replaces the keys that `reader` depends on.
  void Set(Reader reader, std::vector<Key> keys) {
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    std::vector<Key>& before = keys_[reader];
    for (const Key key : Difference(before, keys)) {
      auto& readers = readers_[key];
      readers.erase(std::find(readers.begin(), readers.end(), reader));
      if (readers.empty()) readers_.erase(key);
    }
    for (const Key key : Difference(keys, before)) readers_[key].push_back(reader);
    // A table does not shrink by itself, and far more keys are read while sources are silent.
    if (readers_.size() < readers_.capacity() / 4) readers_.rehash(0);
    // Copying drops spare capacity.
    if (before != keys) before = std::vector<Key>(keys.begin(), keys.end());
    if (before.empty()) keys_.erase(reader);
  }

  void Remove(Reader reader) { Set(reader, {}); }

  template <typename Visit>
  void ForEachReader(Key key, const Visit& visit) const {
    const auto found = readers_.find(key);
    if (found == readers_.end()) return;
    for (const Reader reader : found->second) visit(reader);
  }

 private:
  static std::vector<Key> Difference(const std::vector<Key>& from,
                                     const std::vector<Key>& excluded) {
    std::vector<Key> difference;
    std::set_difference(from.begin(), from.end(), excluded.begin(), excluded.end(),
                        std::back_inserter(difference));
    return difference;
  }

  absl::flat_hash_map<Reader, std::vector<Key>> keys_;
  // Most keys are read by a pool, its cluster and its fleet cluster.
  absl::flat_hash_map<Key, absl::InlinedVector<Reader, 3>> readers_;
};

}  // namespace rollcall
