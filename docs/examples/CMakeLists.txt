# Builds three of the examples against an installed Tesseral.
cmake_minimum_required(VERSION 3.18)
project(examples C CXX Fortran)

find_package(tesseral 0.1 REQUIRED)

add_executable(first_transform first_transform.cpp)
target_link_libraries(first_transform tesseral::tesseral)
add_executable(smoothing smoothing.c)
target_link_libraries(smoothing tesseral::tesseral m)
add_executable(winds_with_halos winds_with_halos.f90)
target_link_libraries(winds_with_halos tesseral::fortran)
