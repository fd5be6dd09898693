#pragma once

// C++ names for the messages of stored.proto. The messages keep the names that they were released
// with, and so do their accessors: memory() is a PoolState, roster() a MachineListDelta, flights()
// the InFlightMachines and rest() a RolloutBaseline.

#include "rollcall/v1/stored.pb.h"

namespace rollcall {

// The body of a log entry about a pool: its verdict and state, its machines, or a rollout.
using PoolEntry = v1::Judgement;
// The state that is carried from one evaluation of a pool to the next.
using PoolState = v1::PoolMemory;
using LagState = v1::LagMemory;
using RolloutState = v1::RolloutMemory;
// The pool as it was before its rollout began.
using RolloutBaseline = v1::RolloutMemory::Rest;
// A machine that is entering or leaving service.
using InFlightMachine = v1::RolloutMemory::Flight;
using MachineListDelta = v1::Roster;

}  // namespace rollcall
