file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(fastsc_tests main.cpp ${test_sources})
target_link_libraries(fastsc_tests PRIVATE fastsc::fastsc)
# The library under test stays optimised; the tests themselves compile much faster this way.
target_compile_options(fastsc_tests PRIVATE -O0)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND fastsc_tests ${name}.cpp)
endforeach()

# An outside project finds the installed library, whatever instruction set it is compiled for.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
function(add_outside_project name flags)
  add_test(NAME ${name} COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/${name}
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                    "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} ${flags}"
    --test-command cluster_subspaces)
  string(REPEAT "subspace .: 60 rows in a cluster of 60\n" 3 expected)
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION ${expected})
endfunction()
add_outside_project(outside_project "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_outside_project(outside_project_with_avx "-march=native")
endif()
