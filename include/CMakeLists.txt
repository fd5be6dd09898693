add_library(rollcall_interfaces INTERFACE)
add_library(rollcall::interfaces ALIAS rollcall_interfaces)
target_include_directories(rollcall_interfaces INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rollcall_interfaces INTERFACE
  rollcall::messages absl::status absl::statusor absl::time absl::strings absl::str_format)
