#pragma once

// Runs a definition's expressions on objects. One that fails, or gives a value of the wrong type,
// marks the record as malformed.

#include <vector>

#include "services/common/json.h"
#include "services/providers/declared/definition.h"

namespace rollcall::declared {

// For a definition without "pools". The record has the object's metadata.
void ReadPool(const Definition& definition, const Json& object, v1::Record& record);

// For a definition with "pools". Returns one record for each.
std::vector<v1::Record> ReadPools(const Definition& definition, const Json& object,
                                  const v1::Record& metadata);

void ReadMachine(const Expressions& expressions, const Json& object, v1::Record& record);

}  // namespace rollcall::declared
