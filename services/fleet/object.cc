#include "services/fleet/object.h"

#include "services/common/compression.h"

namespace rollcall {

void Desk::Clear(size_t keep) {
  for (; objects_.size() > keep; objects_.pop_front()) objects_.front()->Pack();
}

Object::Object(std::shared_ptr<const v1::Record> record, Drawer* drawer)
    : uid_key_(keys::Uid(record->uid())), drawer_(drawer) {
  PutOnDesk(std::move(record));
}

Object::~Object() {
  if (drawer_ != nullptr && parsed_ != nullptr) drawer_->desk->objects_.erase(parsed_->place);
}

bool Object::Equals(const v1::Record& record) const {
  if (parsed_ == nullptr) return Unpacked() == record.SerializeAsString();
  return parsed_->record->payload() == record.payload() &&
         parsed_->record->SerializeAsString() == record.SerializeAsString();
}

void Object::Update(std::shared_ptr<const v1::Record> record) {
  if (drawer_ != nullptr && parsed_ != nullptr) drawer_->desk->objects_.erase(parsed_->place);
  std::string().swap(packed_);
  PutOnDesk(std::move(record));
}

Object::Parsed& Object::Parse() const {
  auto record = std::make_shared<v1::Record>();
  if (!record->ParseFromString(Unpacked())) record->set_problem("its text is not UTF-8");
  return PutOnDesk(std::move(record));
}

Object::Parsed& Object::PutOnDesk(std::shared_ptr<const v1::Record> record) const {
  parsed_ = std::make_unique<Parsed>(Parsed{.record = std::move(record)});
  if (drawer_ != nullptr) {
    std::list<const Object*>& desk = drawer_->desk->objects_;
    parsed_->place = desk.insert(desk.end(), this);
  }
  return *parsed_;
}

std::string Object::Unpacked() const { return Unpack(packed_, drawer_->sample).value(); }

void Object::Pack() const {
  if (packed_.empty()) {
    const std::string bytes = parsed_->record->SerializeAsString();
    if (drawer_->sample.empty()) drawer_->sample = bytes;
    packed_ = Packer(drawer_->sample).Pack(bytes);
    packed_.shrink_to_fit();
  }
  parsed_.reset();
}

}  // namespace rollcall
