#include "services/fleet/object.h"

#include "services/common/compression.h"

namespace rollcall {

void ParsedRecordCache::Shrink(size_t keep) {
  for (; objects_.size() > keep; objects_.pop_front()) objects_.front()->Compress();
}

Object::Object(std::shared_ptr<const v1::Record> record, KindDictionary* dictionary)
    : uid_key_(keys::Uid(record->uid())), dictionary_(dictionary) {
  AddToCache(std::move(record));
}

Object::~Object() {
  if (dictionary_ != nullptr && parsed_ != nullptr)
    dictionary_->cache->objects_.erase(parsed_->cache_position);
}

bool Object::Equals(const v1::Record& record) const {
  if (parsed_ == nullptr) {
    const std::string bytes = Decompressed();
    return bytes.size() == record.ByteSizeLong() && bytes == record.SerializeAsString();
  }
  return parsed_->record->payload() == record.payload() &&
         parsed_->record->SerializeAsString() == record.SerializeAsString();
}

void Object::Update(std::shared_ptr<const v1::Record> record) {
  if (dictionary_ != nullptr && parsed_ != nullptr)
    dictionary_->cache->objects_.erase(parsed_->cache_position);
  std::vector<char>().swap(compressed_);
  AddToCache(std::move(record));
}

Object::Parsed& Object::Parse() const {
  return AddToCache(std::make_shared<v1::Record>(DecodeRecord(Decompressed())));
}

Object::Parsed& Object::AddToCache(std::shared_ptr<const v1::Record> record) const {
  parsed_ = std::make_unique<Parsed>(Parsed{.record = std::move(record)});
  if (dictionary_ != nullptr) {
    std::list<const Object*>& cache = dictionary_->cache->objects_;
    parsed_->cache_position = cache.insert(cache.end(), this);
  }
  return *parsed_;
}

std::string Object::Decompressed() const {
  return Decompress({compressed_.data(), compressed_.size()}, dictionary_->bytes).value();
}

void Object::Compress() const {
  if (compressed_.empty()) {
    const std::string bytes = parsed_->record->SerializeAsString();
    if (dictionary_->bytes.empty()) dictionary_->bytes = bytes;
    const std::string compressed = Lz4Compressor(dictionary_->bytes).Compress(bytes);
    compressed_.assign(compressed.begin(), compressed.end());
  }
  parsed_.reset();
}

}  // namespace rollcall
