#pragma once

#include <cstdint>
#include <string>

namespace rollcall::sqlite {

// Disk space that is set aside in the file DATABASE-reserve. SQLite needs free space even to delete
// rows, so without this a full disk could never be pruned.
class Reserve {
 public:
  explicit Reserve(const std::string& database) : path_(database + "-reserve") {}

  // Sets the space aside, unless that is done already. False if the disk is too full.
  bool Acquire();
  // Frees the space. Returns whether there was any.
  bool Release();

 private:
  std::string path_;
  bool acquired_ = false;
};

}  // namespace rollcall::sqlite
