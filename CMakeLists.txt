cmake_minimum_required(VERSION 3.20)
project(fenpde LANGUAGES CXX)

option(FENPDE_WERROR "Treat warnings as errors" OFF)
option(FENPDE_AVX "On x86-64, build the AVX2 and AVX-512 cores beside the baseline" ON)
option(FENPDE_SANITIZE "Build with AddressSanitizer, UBSan and Eigen's assertions" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)

find_package(Eigen3 5 CONFIG QUIET)
if(NOT TARGET Eigen3::Eigen)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('eigency').submodule_search_locations[0])"
    OUTPUT_VARIABLE eigency_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE "${eigency_folder}/eigen")
endif()

add_compile_options(-Wall -Wextra -ffp-contract=fast $<$<BOOL:${FENPDE_WERROR}>:-Werror>)
if(FENPDE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1 -UNDEBUG)
  add_link_options(-fsanitize=address,undefined)
endif()

set(core_sources
    cpp/runtime.cpp cpp/tile.cpp
    cpp/features/activations.cpp cpp/features/block.cpp cpp/features/diffusion.cpp
    cpp/features/octant.cpp cpp/features/power.cpp cpp/features/radial.cpp cpp/features/ridge.cpp
    cpp/qr/factor.cpp cpp/qr/panel.cpp cpp/qr/source.cpp)

# Eigen built for two instruction sets in one binary breaks the one-definition rule, so each set
# gets a library and a module of its own.
function(add_core name)
  add_library(core_${name} STATIC ${core_sources})
  set_target_properties(core_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(core_${name} PUBLIC cpp)
  target_compile_options(core_${name} PUBLIC ${ARGN})
  target_compile_definitions(core_${name} PUBLIC EIGEN_DONT_PARALLELIZE)
  target_link_libraries(core_${name} PUBLIC Eigen3::Eigen OpenMP::OpenMP_CXX)
  pybind11_add_module(${name} NO_EXTRAS OPT_SIZE cpp/bindings/module.cpp)
  target_compile_definitions(${name} PRIVATE FENPDE_MODULE=${name})
  target_link_libraries(${name} PRIVATE core_${name})
  install(TARGETS ${name} DESTINATION fenpde/_native)
endfunction()

Python_add_library(cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
install(TARGETS cpu DESTINATION fenpde/_native)

add_core(baseline)
if(FENPDE_AVX AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(cpu PRIVATE FENPDE_AVX)
  add_core(avx2 -mavx2 -mfma)
  add_core(avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
    # GCC 12 reports the deliberately undefined operands inside its own AVX-512 intrinsics.
    target_compile_options(core_avx512 PUBLIC -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()
