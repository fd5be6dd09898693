# Each store's migrations are compiled in, in the order of their names.
foreach(store IN ITEMS sqlite postgres)
  file(GLOB migrations CONFIGURE_DEPENDS ${store}/migrations/*.sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
  set(literals "")
  foreach(migration IN LISTS migrations)
    file(READ ${migration} sql)
    string(APPEND literals "R\"sql(${sql})sql\",\n")
  endforeach()
  file(CONFIGURE OUTPUT ${ROLLCALL_GENERATED}/${store}_migrations.inc CONTENT "@literals@" @ONLY)
endforeach()

rollcall_library(sql_store
  SOURCES sql/checkpoint.cc sql/connection.h sql/dictionary.cc sql/dictionary_expiry.cc
          sql/entries.cc sql/entry_types.h
          sql/grant_store.cc sql/log_reader.cc sql/past_reader.cc sql/pruning.cc sql/route_store.cc sql/rows.cc
          sql/sql_store.cc
  PUBLIC rollcall::common)

rollcall_library(sqlite_store
  SOURCES sqlite/connection.cc sqlite/file_lock.cc sqlite/log_writer.cc sqlite/maintenance.cc
          sqlite/reserve.cc sqlite/schema.cc sqlite/sqlite_store.cc
  PUBLIC rollcall::interfaces
  PRIVATE rollcall::sql_store SQLite::SQLite3)

rollcall_library(postgres_store
  SOURCES postgres/connection.cc postgres/listener.cc postgres/log_writer.cc postgres/replica_coordinator.cc
          postgres/postgres_store.cc postgres/schema.cc
  PUBLIC rollcall::interfaces
  PRIVATE rollcall::sql_store OpenSSL::Crypto PostgreSQL::PostgreSQL spdlog::spdlog)

rollcall_library(store_copy
  SOURCES copy.cc
  PRIVATE rollcall::postgres_store rollcall::sql_store rollcall::sqlite_store)

rollcall_library(database
  SOURCES database.cc
  PUBLIC rollcall::postgres_store
  PRIVATE rollcall::base rollcall::sqlite_store)
