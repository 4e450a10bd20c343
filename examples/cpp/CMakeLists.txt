cmake_minimum_required(VERSION 3.24)
project(cluster_subspaces LANGUAGES CXX)

find_package(fastsc 0.1 REQUIRED)
add_executable(cluster_subspaces main.cpp)
target_link_libraries(cluster_subspaces PRIVATE fastsc::fastsc)
