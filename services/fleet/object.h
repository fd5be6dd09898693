#pragma once

#include <list>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "rollcall/stored_types.h"
#include "services/fleet/keys.h"

namespace rollcall {

class Object;

// Tracks the objects whose records are currently parsed. A parsed record takes about ten times the
// memory of a compressed one, and most of a fleet is idle at any time.
//
// Eviction is FIFO, in order of last write or parse. It is not LRU: reading a record that is
// already parsed does not refresh its position.
class ParsedRecordCache {
 public:
  size_t size() const { return objects_.size(); }
  // Compresses the oldest records until `keep` remain parsed. Invalidates pointers into them.
  void Shrink(size_t keep);

 private:
  friend class Object;
  std::list<const Object*> objects_;
};

// The compression dictionary shared by the objects of one kind in one source.
struct KindDictionary {
  ParsedRecordCache* cache = nullptr;
  std::string bytes;  // The first record that was compressed, serialized.
};

// The current record of one object. The Object's address is stable for as long as it exists.
// References to its record and payload are valid until the next Update() or
// ParsedRecordCache::Shrink().
class Object {
 public:
  // If `dictionary` is null, the record is never compressed.
  explicit Object(std::shared_ptr<const v1::Record> record, KindDictionary* dictionary = nullptr);
  ~Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  const v1::Record& record() const { return *shared_record(); }
  const v1::Record* operator->() const { return shared_record().get(); }
  const std::shared_ptr<const v1::Record>& shared_record() const { return EnsureParsed().record; }

  // Returns the payload, parsing it on first use. Returns an empty message, which no rule treats as
  // ready, if the payload is invalid or was already parsed as another type. Only a mislabelled
  // record can cause the latter.
  template <typename Payload>
  const Payload& As() const {
    Parsed& entry = EnsureParsed();
    if (entry.payload == nullptr) {
      entry.payload = std::make_unique<Payload>();
      if (!entry.payload->ParseFromString(entry.record->payload())) entry.payload->Clear();
    }
    const auto& parsed = *entry.payload;
    return typeid(parsed) == typeid(Payload) ? static_cast<const Payload&>(parsed)
                                             : Payload::default_instance();
  }

  // These two do not parse a compressed record.
  Key uid_key() const { return uid_key_; }
  bool Equals(const v1::Record& record) const;

  // A pool's latest verdict and PoolState. Null for other objects, and until the first evaluation.
  const std::shared_ptr<const PoolEntry>& pool_entry() const { return pool_entry_; }

  // `record` must have the same uid.
  void Update(std::shared_ptr<const v1::Record> record);
  void set_pool_entry(std::shared_ptr<const PoolEntry> pool_entry) {
    pool_entry_ = std::move(pool_entry);
  }

 private:
  friend class ParsedRecordCache;
  struct Parsed {
    std::shared_ptr<const v1::Record> record;
    std::unique_ptr<google::protobuf::MessageLite> payload;
    std::list<const Object*>::iterator cache_position;
  };

  Parsed& EnsureParsed() const { return parsed_ != nullptr ? *parsed_ : Parse(); }
  Parsed& Parse() const;
  Parsed& AddToCache(std::shared_ptr<const v1::Record> record) const;
  std::string Decompressed() const;
  void Compress() const;

  Key uid_key_;
  KindDictionary* dictionary_;
  // At least one of these two is set.
  mutable std::unique_ptr<Parsed> parsed_;
  mutable std::vector<char> compressed_;  // Smaller than a string.
  std::shared_ptr<const PoolEntry> pool_entry_;
};

// The object's pool entry, or an empty one.
inline const PoolEntry& StoredEntryOf(const Object& object) {
  return object.pool_entry() ? *object.pool_entry() : PoolEntry::default_instance();
}

}  // namespace rollcall
