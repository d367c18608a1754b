cmake_minimum_required(VERSION 3.21)
project(my-study CXX)

find_package(llm-serving 0.1 REQUIRED)

add_executable(my-study my-study.cc)
target_link_libraries(my-study PRIVATE ns3::llm-serving)
