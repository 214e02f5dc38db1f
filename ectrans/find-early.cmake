# For a project that builds its own ecTrans unless the targets exist, as OpenIFS does. Name this file in
# CMAKE_PROJECT_<name>_INCLUDE, which CMake reads right after that project() command.
find_package(ectrans REQUIRED PATHS "${CMAKE_CURRENT_LIST_DIR}" NO_DEFAULT_PATH)

# This tool of OpenIFS's maps ecTrans's Legendre cache through a private module. A target of its name leaves it out.
if(NOT TARGET gpscalar_cos)
  add_custom_target(gpscalar_cos)
endif()
