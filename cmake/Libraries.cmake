set(ROLLCALL_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${ROLLCALL_GENERATED})

# Everything that protoc writes, for tools that need the headers and no build.
add_custom_target(rollcall_generated)

# Makes rollcall::NAME a part of find_package(Rollcall), whose users may put it in a shared library.
function(rollcall_install_library name)
  set_target_properties(rollcall_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  install(TARGETS rollcall_${name} EXPORT Rollcall
          ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# Adds a line for a library to libraries.txt, which scripts/check_layers.py reads.
file(WRITE ${PROJECT_BINARY_DIR}/libraries.txt "")
function(rollcall_describe_library name files public private)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  file(APPEND ${PROJECT_BINARY_DIR}/libraries.txt "${name}|${folder}|${files}|${public}|${private}\n")
endfunction()

# rollcall_library(NAME [INSTALLED] SOURCES ... [PUBLIC libraries] [PRIVATE libraries]) defines rollcall::NAME.
# It may include only its own headers, those of the libraries that it links, and those that they link
# PUBLIC. A header belongs to the library of its .cc file; list one that has none among the SOURCES.
function(rollcall_library name)
  cmake_parse_arguments(ARG "INSTALLED" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(rollcall_${name} STATIC ${ARG_SOURCES})
  add_library(rollcall::${name} ALIAS rollcall_${name})
  target_include_directories(rollcall_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(rollcall_${name} PRIVATE ${ROLLCALL_WARNINGS})
  target_link_libraries(rollcall_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  rollcall_describe_library(${name} "${ARG_SOURCES}" "${ARG_PUBLIC}" "${ARG_PRIVATE}")
  if(ARG_INSTALLED)
    rollcall_install_library(${name})
  endif()
endfunction()

# rollcall_proto_library(NAME [GRPC] [INSTALLED] ROOT dir FILES ... [PUBLIC libraries]) compiles .proto
# files, named relative to ROOT, into rollcall::NAME.
function(rollcall_proto_library name)
  cmake_parse_arguments(ARG "GRPC;INSTALLED" "ROOT" "FILES;PUBLIC" ${ARGN})
  set(flags --cpp_out=${ROLLCALL_GENERATED})
  set(suffixes pb.cc pb.h)
  if(ARG_GRPC)
    list(APPEND flags --grpc_out=${ROLLCALL_GENERATED}
         --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    list(APPEND suffixes grpc.pb.cc grpc.pb.h)
  endif()

  set(sources)
  foreach(file IN LISTS ARG_FILES)
    string(REGEX REPLACE "proto$" "" stem ${ROLLCALL_GENERATED}/${file})
    list(TRANSFORM suffixes PREPEND ${stem} OUTPUT_VARIABLE outputs)
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc -I ${ARG_ROOT} ${flags} ${ARG_ROOT}/${file}
      DEPENDS ${ARG_ROOT}/${file}
      VERBATIM)
    list(APPEND sources ${outputs})
  endforeach()

  add_custom_target(rollcall_${name}_sources DEPENDS ${sources})
  add_dependencies(rollcall_generated rollcall_${name}_sources)
  add_library(rollcall_${name} STATIC ${sources})
  add_library(rollcall::${name} ALIAS rollcall_${name})
  target_include_directories(rollcall_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${ROLLCALL_GENERATED}>)
  target_link_libraries(rollcall_${name} PUBLIC protobuf::libprotobuf ${ARG_PUBLIC})
  rollcall_describe_library(${name} "${ARG_FILES}" "${ARG_PUBLIC}" "")
  if(ARG_INSTALLED)
    rollcall_install_library(${name})
  endif()
endfunction()
