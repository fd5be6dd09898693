# rollcall_provider_table(OUTPUT LIBRARIES FOLDER...) writes OUTPUT, a source file that implements
# services/providers/builtin.h, and sets LIBRARIES to what it must link. Each FOLDER, relative to the
# project, is a provider called NAME, which has:
#   - the library rollcall::NAME, whose provider.h declares rollcall::NAME::NewProvider();
#   - for a cloud, also rollcall::NAME_client, whose client/cloud.h declares NewCloud().
# The table is generated because the linker would drop static registrars from static libraries.
function(rollcall_provider_table output libraries_variable)
  foreach(folder IN LISTS ARGN)
    get_filename_component(name ${folder} NAME)
    list(APPEND libraries rollcall::${name})
    string(APPEND includes "#include \"${folder}/provider.h\"\n")
    string(APPEND add_providers "  all.push_back(${name}::NewProvider());\n")
    if(TARGET rollcall::${name}_client)
      list(APPEND libraries rollcall::${name}_client)
      string(APPEND includes "#include \"${folder}/client/cloud.h\"\n")
      string(APPEND clouds "${name}::NewCloud(), ")
    endif()
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/services/providers/builtin.cc.in ${output} @ONLY)
  set(${libraries_variable} ${libraries} PARENT_SCOPE)
endfunction()
