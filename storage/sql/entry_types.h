#pragma once

// LogEntry::Type as SQL text. These are macros because a statement must be one string literal: its
// address keys the statement cache, and a partial index is used only for a literal value.

#include "rollcall/store.h"

#define TYPE_ADDED "1"
#define TYPE_CHANGED "2"
#define TYPE_DELETED "3"
#define TYPE_FOUND_MISSING "4"
#define TYPE_VERDICT "5"
#define TYPE_POOL_STATE "6"
#define TYPE_GAP "7"
#define TYPE_MACHINE_LIST "8"
#define TYPE_ROLLOUT "9"
#define TYPE_ROLLOUT_ENDED "10"

// Conditions on the column `type`. IS_GAP and IS_ROLLOUT must match the text of the partial indexes
// in the migrations.
#define IS_DELTA "type <= " TYPE_FOUND_MISSING
#define IS_DELETION "type IN (" TYPE_DELETED ", " TYPE_FOUND_MISSING ")"
#define IS_VERDICT "type = " TYPE_VERDICT
#define IS_GAP "type = " TYPE_GAP
#define IS_ROLLOUT "type >= " TYPE_ROLLOUT

namespace rollcall::sql {

consteval bool MatchesType(const char* digits, LogEntry::Type type) {
  int number = 0;
  for (; *digits != '\0'; ++digits) number = 10 * number + (*digits - '0');
  return number == static_cast<int>(type);
}
static_assert(MatchesType(TYPE_ADDED, LogEntry::Type::kAdded));
static_assert(MatchesType(TYPE_CHANGED, LogEntry::Type::kChanged));
static_assert(MatchesType(TYPE_DELETED, LogEntry::Type::kDeleted));
static_assert(MatchesType(TYPE_FOUND_MISSING, LogEntry::Type::kFoundMissing));
static_assert(MatchesType(TYPE_VERDICT, LogEntry::Type::kVerdict));
static_assert(MatchesType(TYPE_POOL_STATE, LogEntry::Type::kPoolState));
static_assert(MatchesType(TYPE_GAP, LogEntry::Type::kGap));
static_assert(MatchesType(TYPE_MACHINE_LIST, LogEntry::Type::kMachineList));
static_assert(MatchesType(TYPE_ROLLOUT, LogEntry::Type::kRollout));
static_assert(MatchesType(TYPE_ROLLOUT_ENDED, LogEntry::Type::kRolloutEnded));

}  // namespace rollcall::sql
