# The page is compiled in as it is written, with no build step of its own.
file(GLOB assets CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
set(literals "")
foreach(asset IN LISTS assets)
  get_filename_component(name ${asset} NAME)
  file(READ ${asset} contents)
  string(APPEND literals "{\"${name}\", R\"asset(${contents})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${ROLLCALL_GENERATED}/dashboard_assets.inc CONTENT "@literals@" @ONLY)

rollcall_library(dashboard
  SOURCES assets.cc fleet_snapshot.cc handler.cc metrics.cc overview.cc pool_search.cc
  PUBLIC rollcall::auth rollcall::engine rollcall::http_server rollcall::notify
  PRIVATE rollcall::reports PkgConfig::prometheus)
