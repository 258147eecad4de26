cmake_minimum_required(VERSION 3.25)
project(old_names LANGUAGES CXX)

find_package(tokwatt 0.1 REQUIRED)
add_executable(old_names old_names.cpp)
target_link_libraries(old_names PRIVATE tokwatt::base tokwatt::stats tokwatt::catalog tokwatt::planner
                                        tokwatt::recording tokwatt::analysis)
