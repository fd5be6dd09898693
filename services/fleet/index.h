#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/types/span.h>

#include "services/fleet/keys.h"

namespace rollcall {

class Object;

// A multimap from lookup keys to objects.
class Index {
 public:
  void Add(Key key, Object* object);
  // `object` must have been added under `key`.
  void Remove(Key key, Object* object);
  // The result is unordered, and valid until the next Add() or Remove().
  absl::Span<Object* const> Lookup(Key key) const;

 private:
  // Most keys have one object, which takes half the memory when it is not in a vector.
  absl::flat_hash_map<Key, Object*> single_;
  absl::flat_hash_map<Key, std::vector<Object*>> multiple_;
  // Where each object is in a long list, so that removing them all is not quadratic. A list gets an
  // entry at its first removal.
  absl::flat_hash_map<Key, absl::flat_hash_map<Object*, size_t>> positions_;
};

}  // namespace rollcall
