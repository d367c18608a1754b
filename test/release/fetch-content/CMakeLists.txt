cmake_minimum_required(VERSION 3.21)
project(my-study CXX)

include(FetchContent)
FetchContent_Declare(llm-serving GIT_REPOSITORY ${LLM_SERVING_URL} GIT_TAG origin/HEAD)
FetchContent_MakeAvailable(llm-serving)

add_executable(my-study my-study.cc)
target_link_libraries(my-study PRIVATE ns3::llm-serving)
