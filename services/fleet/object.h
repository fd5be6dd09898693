#pragma once

#include <list>
#include <memory>
#include <string>
#include <typeinfo>

#include "rollcall/stored_types.h"
#include "services/fleet/keys.h"

namespace rollcall {

class Object;

// The objects of a fleet whose records are parsed, the oldest first. A parsed record takes about
// ten times the memory of a packed one, and at any time most of a fleet is left alone.
class ParsedRecordCache {
 public:
  size_t size() const { return objects_.size(); }
  // Packs the oldest objects until `keep` are left. Nobody may be pointing into their records.
  void Shrink(size_t keep);

 private:
  friend class Object;
  std::list<const Object*> objects_;
};

// What the objects of one kind in one source share.
struct KindDictionary {
  ParsedRecordCache* cache = nullptr;
  std::string bytes;  // The first record to be packed, and the dictionary for all.
};

// The current record of one object. Its address is stable for as long as the object exists; that of
// its record and payload, until the next Update() or ParsedRecordCache::Clear().
class Object {
 public:
  // Without a drawer, it is never packed.
  explicit Object(std::shared_ptr<const v1::Record> record, KindDictionary* dictionary = nullptr);
  ~Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  const v1::Record& record() const { return *shared_record(); }
  const v1::Record* operator->() const { return shared_record().get(); }
  const std::shared_ptr<const v1::Record>& shared_record() const { return Open().record; }

  // The payload, parsed on first use. One that does not parse reads as empty, which no rule takes
  // for ready; so does one that has been read as another type, as only a false record brings about.
  template <typename Payload>
  const Payload& As() const {
    Parsed& open = Open();
    if (open.payload == nullptr) {
      open.payload = std::make_unique<Payload>();
      if (!open.payload->ParseFromString(open.record->payload())) open.payload->Clear();
    }
    const auto& parsed = *open.payload;
    return typeid(parsed) == typeid(Payload) ? static_cast<const Payload&>(parsed)
                                             : Payload::default_instance();
  }

  // These do not parse a packed record.
  Key uid_key() const { return uid_key_; }
  bool Equals(const v1::Record& record) const;

  // A pool's latest verdict and memory. Null for other objects, and until first judged.
  const std::shared_ptr<const PoolEntry>& pool_entry() const { return pool_entry_; }

  // `record` has the same uid.
  void Update(std::shared_ptr<const v1::Record> record);
  void set_pool_entry(std::shared_ptr<const PoolEntry> pool_entry) {
    pool_entry_ = std::move(pool_entry);
  }

 private:
  friend class ParsedRecordCache;
  struct Parsed {
    std::shared_ptr<const v1::Record> record;
    std::unique_ptr<google::protobuf::MessageLite> payload;
    std::list<const Object*>::iterator place;
  };

  Parsed& Open() const { return parsed_ != nullptr ? *parsed_ : Parse(); }
  Parsed& Parse() const;
  Parsed& AddToCache(std::shared_ptr<const v1::Record> record) const;
  std::string Decompressed() const;
  void Compress() const;

  Key uid_key_;
  KindDictionary* dictionary_;
  // At least one of these two is set.
  mutable std::unique_ptr<Parsed> parsed_;
  mutable std::string compressed_;
  std::shared_ptr<const PoolEntry> pool_entry_;
};

}  // namespace rollcall
