#pragma once

#include <list>
#include <memory>
#include <string>
#include <typeinfo>

#include "rollcall/v1/stored.pb.h"
#include "services/fleet/keys.h"

namespace rollcall {

class Object;

// The objects of a fleet whose records are parsed, the oldest first. A parsed record takes about
// ten times the memory of a packed one, and at any time most of a fleet is left alone.
class Desk {
 public:
  size_t size() const { return objects_.size(); }
  // Packs the oldest objects until `keep` are left. Nobody may be pointing into their records.
  void Clear(size_t keep);

 private:
  friend class Object;
  std::list<const Object*> objects_;
};

// What the objects of one kind in one source share.
struct Drawer {
  Desk* desk = nullptr;
  std::string sample;  // The first record to be packed, and the dictionary for all.
};

// The current record of one object. Its address is stable for as long as the object exists; that of
// its record and payload, until the next Update() or Desk::Clear().
class Object {
 public:
  // Without a drawer, it is never packed.
  explicit Object(std::shared_ptr<const v1::Record> record, Drawer* drawer = nullptr);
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
  const std::shared_ptr<const v1::Judgement>& judgement() const { return judgement_; }

  // `record` has the same uid.
  void Update(std::shared_ptr<const v1::Record> record);
  void SetJudgement(std::shared_ptr<const v1::Judgement> judgement) {
    judgement_ = std::move(judgement);
  }

 private:
  friend class Desk;
  struct Parsed {
    std::shared_ptr<const v1::Record> record;
    std::unique_ptr<google::protobuf::MessageLite> payload;
    std::list<const Object*>::iterator place;
  };

  Parsed& Open() const { return parsed_ != nullptr ? *parsed_ : Parse(); }
  Parsed& Parse() const;
  Parsed& PutOnDesk(std::shared_ptr<const v1::Record> record) const;
  std::string Unpacked() const;
  void Pack() const;

  Key uid_key_;
  Drawer* drawer_;
  // At least one of these two is set.
  mutable std::unique_ptr<Parsed> parsed_;
  mutable std::string packed_;
  std::shared_ptr<const v1::Judgement> judgement_;
};

}  // namespace rollcall
