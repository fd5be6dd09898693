#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/types/span.h>

#include "services/fleet/keys.h"

namespace rollcall {

class Object;

// The objects that answer each question.
class Index {
 public:
  void Add(Key key, Object* object);
  // It must have been added.
  void Remove(Key key, Object* object);
  // In no particular order, and good until the next change.
  absl::Span<Object* const> Lookup(Key key) const;

 private:
  // Most questions have one answer, which takes half the memory without a vector around it.
  absl::flat_hash_map<Key, Object*> single_;
  absl::flat_hash_map<Key, std::vector<Object*>> several_;
};

}  // namespace rollcall
