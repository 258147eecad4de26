# A project of its own, which uses an installed tokwatt. See docs/install.md.
cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX)

find_package(tokwatt 0.1 REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE tokwatt::planner tokwatt::analysis tokwatt::recording)
