add_library(rollcall_interfaces INTERFACE)
add_library(rollcall::interfaces ALIAS rollcall_interfaces)
target_include_directories(rollcall_interfaces INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(rollcall_interfaces INTERFACE cxx_std_17)
rollcall_install_library(interfaces)
target_link_libraries(rollcall_interfaces INTERFACE
  rollcall::messages absl::cord absl::status absl::statusor absl::time absl::strings absl::str_format)

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rollcall/*.h)
rollcall_describe_library(interfaces "${headers}" rollcall::messages "")
