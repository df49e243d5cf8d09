cmake_minimum_required(VERSION 3.20)
project(sdla VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions hold the simulator to physics, so they stay on in every build.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

option(SDLA_TESTS "Build the tests" OFF)
option(SDLA_WERROR "Treat warnings as errors" OFF)
option(SDLA_SANITIZE "Build with ASan and UBSan" OFF)
option(SDLA_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)

# Contraction would make the bits of a result depend on the compiler and the host.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla
                    -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)
if(SDLA_WERROR)
  add_compile_options(-Werror)
endif()
if(SDLA_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(SDLA_SANITIZED)
endif()
if(SDLA_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET jansson yaml-0.1 libpcre2-8 libutf8proc libprotobuf-c zlib)
# Only its header is used here: the library is loaded when a sweep starts.
pkg_check_modules(SQLITE REQUIRED sqlite3)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB_RECURSE avx2_sources src/*_avx2.c)
  file(GLOB_RECURSE avx512_sources src/*_avx512.c)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mfma;-mf16c")
else()
  list(FILTER library_sources EXCLUDE REGEX "_avx(2|512)\\.c$")
endif()
if(SDLA_FUZZ)
  # No reader is among the host kernels, and clang takes minutes to instrument them.
  file(GLOB host_kernel_sources src/numeric/kernels/set_*.c)
  set_property(SOURCE ${host_kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} chips/* claims/* models/* src/report/web/*)
add_custom_command(
  OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded_files}" -DOUTPUT=embedded_files.c -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${embedded_files}
  VERBATIM)

find_program(PROTOC_C protoc-c REQUIRED)
find_path(ONNX_PROTO_FOLDER onnx.proto PATH_SUFFIXES onnx REQUIRED)
add_custom_command(
  OUTPUT onnx/onnx.pb-c.c onnx/onnx.pb-c.h
  COMMAND ${CMAKE_COMMAND} -E make_directory onnx
  COMMAND ${PROTOC_C} --c_out=onnx --proto_path=${ONNX_PROTO_FOLDER} onnx.proto
  DEPENDS ${ONNX_PROTO_FOLDER}/onnx.proto
  VERBATIM)
add_custom_target(generated_headers DEPENDS onnx/onnx.pb-c.h)

add_library(sdla_library STATIC ${library_sources} embedded_files.c onnx/onnx.pb-c.c)
add_dependencies(sdla_library generated_headers)
target_include_directories(sdla_library SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/onnx ${SQLITE_INCLUDE_DIRS})
set_target_properties(sdla_library PROPERTIES OUTPUT_NAME sdla POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(sdla_library PUBLIC include PRIVATE src)
target_compile_definitions(sdla_library PRIVATE SDLA_VERSION="${PROJECT_VERSION}")
target_link_libraries(sdla_library PUBLIC PkgConfig::DEPENDENCIES OpenMP::OpenMP_C csv m ${CMAKE_DL_LIBS})

# Only MPICH's header is used here: the library is loaded when a sweep runs under mpirun.
pkg_check_modules(MPICH QUIET mpich)
if(MPICH_FOUND)
  set_source_files_properties(src/command/sweep/ranks.c PROPERTIES COMPILE_DEFINITIONS SDLA_WITH_MPICH
                              COMPILE_OPTIONS "-isystem${MPICH_INCLUDEDIR}")
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(sdla ${cli_sources})
target_link_libraries(sdla PRIVATE sdla_library)

include(cmake/install.cmake)

# Unlike the product, the benchmark's probe runs only where it is built, and has to reach that host's peak.
add_executable(host_limits EXCLUDE_FROM_ALL bench/host_limits.c)
target_compile_options(host_limits PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(host_limits PRIVATE m)

add_executable(host_kernels EXCLUDE_FROM_ALL bench/host_kernels.c)
target_include_directories(host_kernels PRIVATE src)
target_link_libraries(host_kernels PRIVATE sdla_library)

if(SDLA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
