#pragma once

#include <memory>
#include <typeinfo>

#include "rollcall/v1/stored.pb.h"
#include "services/fleet/records.h"

namespace rollcall {

// The current record of one object. Its address is stable for as long as the object exists.
class Object {
 public:
  explicit Object(std::shared_ptr<const v1::Record> record) { Update(std::move(record)); }

  const v1::Record& record() const { return *record_; }
  const v1::Record* operator->() const { return record_.get(); }
  const std::shared_ptr<const v1::Record>& shared_record() const { return record_; }

  // The payload, parsed on first use. One that does not parse reads as empty, which no rule takes
  // for ready; so does one that has been read as another type, as only a false record brings about.
  template <typename Payload>
  const Payload& As() const {
    if (payload_ == nullptr) {
      payload_ = std::make_unique<Payload>();
      if (!payload_->ParseFromString(record_->payload())) payload_->Clear();
    }
    const auto& parsed = *payload_;
    return typeid(parsed) == typeid(Payload) ? static_cast<const Payload&>(parsed)
                                             : Payload::default_instance();
  }

  // A pool's latest verdict and memory. Null for other objects, and until first judged.
  const std::shared_ptr<const v1::Judgement>& judgement() const { return judgement_; }

  void Update(std::shared_ptr<const v1::Record> record) {
    record_ = std::move(record);
    payload_.reset();
  }
  void SetJudgement(std::shared_ptr<const v1::Judgement> judgement) {
    judgement_ = std::move(judgement);
  }

 private:
  std::shared_ptr<const v1::Record> record_;
  mutable std::unique_ptr<google::protobuf::MessageLite> payload_;
  std::shared_ptr<const v1::Judgement> judgement_;
};

}  // namespace rollcall
