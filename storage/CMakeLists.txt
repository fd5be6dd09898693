# The migrations are compiled in, in the order of their names.
file(GLOB migrations CONFIGURE_DEPENDS sqlite/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
set(literals "")
foreach(migration IN LISTS migrations)
  file(READ ${migration} sql)
  string(APPEND literals "R\"sql(${sql})sql\",\n")
endforeach()
file(CONFIGURE OUTPUT ${ROLLCALL_GENERATED}/sqlite_migrations.inc CONTENT "@literals@" @ONLY)

rollcall_library(sqlite_store
  SOURCES sqlite/connection.cc sqlite/entries.cc sqlite/file_lock.cc sqlite/grant_store.cc
          sqlite/log_reader.cc sqlite/log_writer.cc sqlite/maintenance.cc sqlite/past_reader.cc
          sqlite/pruning.cc sqlite/schema.cc sqlite/sqlite_store.cc
  PUBLIC rollcall::interfaces
  PRIVATE rollcall::common SQLite::SQLite3)
