file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(fastsc_tests main.cpp ${test_sources})
target_link_libraries(fastsc_tests PRIVATE fastsc::fastsc)
# The library under test stays optimised; the tests themselves compile much faster this way.
target_compile_options(fastsc_tests PRIVATE -O0)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND fastsc_tests ${name}.cpp)
endforeach()
