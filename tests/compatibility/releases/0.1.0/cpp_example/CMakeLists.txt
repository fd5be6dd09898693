# A project of its own, which uses an installed Rollcall.
cmake_minimum_required(VERSION 3.25)
project(Gate LANGUAGES CXX)

find_package(Rollcall 0.1 REQUIRED)

add_executable(gate gate.cc)
target_link_libraries(gate PRIVATE rollcall::client)
