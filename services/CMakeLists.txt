# From the bottom layer up. scripts/check_layers.py lists what each may link.
add_subdirectory(common)
add_subdirectory(fleet)
add_subdirectory(providers)
add_subdirectory(engine)
add_subdirectory(collector)
add_subdirectory(server)
