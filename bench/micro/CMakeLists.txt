find_package(benchmark REQUIRED)

add_executable(fastsc_ensc_fit ../ensc_fit.cpp)
target_link_libraries(fastsc_ensc_fit PRIVATE fastsc::fastsc)

file(GLOB benchmark_sources CONFIGURE_DEPENDS *.cpp)
add_executable(fastsc_microbench ${benchmark_sources})
target_link_libraries(fastsc_microbench PRIVATE fastsc::fastsc benchmark::benchmark_main)
