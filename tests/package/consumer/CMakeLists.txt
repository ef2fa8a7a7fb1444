# A user's project with only C++ enabled.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(INCERTA_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(incerta GIT_REPOSITORY ${INCERTA_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(incerta)
else()
  find_package(incerta 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE incerta::incerta)

if(TARGET incerta::io)
  foreach(program predict rank)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE incerta::io)
  endforeach()
endif()
