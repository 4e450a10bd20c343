file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/*.simd.cpp)
# The one file in which the C++ library and the Python module differ. They share all other objects.
set(blas_source ${CMAKE_CURRENT_SOURCE_DIR}/src/linalg/blas.cpp)
list(REMOVE_ITEM sources ${blas_source})

set(eigen_install_dir ${CMAKE_INSTALL_INCLUDEDIR}/fastsc/third_party/eigen)
function(fastsc_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Matrices cross the library's boundary, so both sides must allocate them alike.
  target_compile_definitions(${target} PUBLIC EIGEN_MAX_ALIGN_BYTES=64 PRIVATE EIGEN_DONT_PARALLELIZE)
  target_compile_options(${target} PRIVATE -fno-math-errno)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  target_include_directories(${target} SYSTEM
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/third_party/eigen> $<INSTALL_INTERFACE:${eigen_install_dir}>)
endfunction()

add_library(fastsc_core STATIC ${sources})
fastsc_configure(fastsc_core)

# Each *.simd.cpp is compiled as part of the core and again for every wider instruction set.
function(fastsc_add_instruction_set name)
  add_library(fastsc_${name} OBJECT ${simd_sources})
  fastsc_configure(fastsc_${name})
  target_compile_options(fastsc_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_compile_definitions(fastsc_${name} PRIVATE FASTSC_ISA=${name})
  target_sources(fastsc_core PRIVATE $<TARGET_OBJECTS:fastsc_${name}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  fastsc_add_instruction_set(avx2 ${avx2_flags})
  fastsc_add_instruction_set(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
endif()

if(FASTSC_USE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
find_package(Threads REQUIRED)
target_link_libraries(fastsc_core PRIVATE Threads::Threads)
if(FASTSC_USE_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(fastsc_core PRIVATE OpenMP::OpenMP_CXX)
endif()

# A shared library that binds its own symbols keeps its Eigen instantiations apart from those of a
# caller built with other instruction sets.
add_library(fastsc SHARED ${blas_source})
add_library(fastsc::fastsc ALIAS fastsc)
fastsc_configure(fastsc)
target_link_libraries(fastsc PRIVATE "$<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,fastsc_core>>")
target_link_options(fastsc PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic>)

if(FASTSC_USE_SYSTEM_LAPACK)
  find_package(LAPACK)
endif()
if(FASTSC_USE_SYSTEM_LAPACK AND LAPACK_FOUND)
  include(CheckFunctionExists)
  set(CMAKE_REQUIRED_LIBRARIES LAPACK::LAPACK)
  check_function_exists(openblas_set_num_threads FASTSC_HAS_OPENBLAS)
  target_link_libraries(fastsc PRIVATE LAPACK::LAPACK)
  target_compile_definitions(fastsc PRIVATE FASTSC_SYSTEM_LAPACK $<$<BOOL:${FASTSC_HAS_OPENBLAS}>:FASTSC_OPENBLAS>)
endif()

include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fastsc)
install(TARGETS fastsc EXPORT fastsc)
install(EXPORT fastsc NAMESPACE fastsc:: FILE fastscConfig.cmake DESTINATION ${config_dir})
write_basic_package_version_file(fastscConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fastscConfigVersion.cmake DESTINATION ${config_dir})
install(DIRECTORY include/fastsc TYPE INCLUDE)
install(DIRECTORY third_party/eigen/ DESTINATION ${eigen_install_dir})
install(FILES ../LICENSE TYPE DOC)

if(FASTSC_BUILD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources} ${blas_source})
  target_include_directories(_core PRIVATE src)
  target_link_libraries(_core PRIVATE fastsc_core)
  # Bindings only translate: optimising them would double the build time and gain nothing.
  target_compile_options(_core PRIVATE -O1)
  target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
  install(TARGETS _core DESTINATION fastsc COMPONENT python EXCLUDE_FROM_ALL)
endif()
