add_subdirectory(cpp)
add_subdirectory(local)
add_subdirectory(cli)
