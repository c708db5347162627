# The entry point of FetchContent and add_subdirectory. Meson builds libpca and installs it in this build tree, and the
# CMake package of that installation defines pca::pca.

cmake_minimum_required(VERSION 4.4)
project(pca LANGUAGES C)
include(GNUInstallDirs)

set(PCA_MESON_OPTIONS "" CACHE STRING "A list of arguments for libpca's `meson setup`, such as -Dlapack=reference")
find_program(PCA_MESON meson DOC "The Meson that builds libpca" REQUIRED)

set(library_kind static)
if(BUILD_SHARED_LIBS)
  set(library_kind shared)
endif()
set(build_directory "${PROJECT_BINARY_DIR}/meson")
set(staging_prefix "${PROJECT_BINARY_DIR}/${library_kind}")
set(libdir "${CMAKE_INSTALL_LIBDIR}")
if(IS_ABSOLUTE "${libdir}")
  set(libdir lib)
endif()

# Configures `build_directory`, with CMake's C compiler and dependency prefixes but not its flags or build type.
function(pca_configure_meson)
  set(compiler ${CMAKE_C_COMPILER_LAUNCHER} "${CMAKE_C_COMPILER}")
  list(JOIN compiler "' '" compiler)
  set(environment --modify "CC=set:'${compiler}' ${CMAKE_C_COMPILER_ARG1}")
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
    foreach(directory IN ITEMS "${libdir}" lib share)
      list(APPEND environment --modify "PKG_CONFIG_PATH=path_list_append:${prefix}/${directory}/pkgconfig")
    endforeach()
  endforeach()

  # Meson retains the environment and the options of earlier runs, so a change to either needs an empty directory.
  set(settings "${PROJECT_SOURCE_DIR}" ${environment} ${PCA_MESON_OPTIONS})
  set(reconfigure --reconfigure)
  if(NOT settings STREQUAL PCA_CONFIGURED_SETTINGS OR NOT EXISTS "${build_directory}/build.ninja")
    file(REMOVE_RECURSE "${build_directory}" "${staging_prefix}")
    set(reconfigure "")
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env ${environment} --
            "${PCA_MESON}" setup ${reconfigure} "${build_directory}" "${PROJECT_SOURCE_DIR}"
            -Dauto_features=disabled -Dexamples=false ${PCA_MESON_OPTIONS}
            "-Dprefix=${staging_prefix}" "-Dlibdir=${libdir}" -Ddefault_library=${library_kind} -Dpkgconfig.relocatable=true
    OUTPUT_VARIABLE output
    ERROR_VARIABLE output
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "`meson setup` of libpca failed:\n${output}")
  endif()
  set(CACHE{PCA_CONFIGURED_SETTINGS} TYPE INTERNAL VALUE "${settings}")
endfunction()

pca_configure_meson()

# The package file and the include directory must exist now, before Meson installs them.
set(package_directory "${staging_prefix}/${libdir}/cmake/pca")
file(COPY "${build_directory}/pkgconfig/pcaConfig.cmake" DESTINATION "${package_directory}")
file(MAKE_DIRECTORY "${staging_prefix}/include")
include("${package_directory}/pcaConfig.cmake")
if(pca_NOT_FOUND_MESSAGE)
  message(FATAL_ERROR "${pca_NOT_FOUND_MESSAGE}")
endif()

set(library_target pca::static)
if(BUILD_SHARED_LIBS)
  set(library_target pca::pca)
endif()
set_target_properties(pca::pca ${library_target} PROPERTIES IMPORTED_GLOBAL TRUE)
get_target_property(library_file ${library_target} IMPORTED_LOCATION)

# This runs in every build: Meson tracks the sources. DESTDIR belongs to the parent's installation.
add_custom_target(pca-meson ALL
  COMMAND "${CMAKE_COMMAND}" -E env --unset=DESTDIR --
          "${PCA_MESON}" install -C "${build_directory}" --only-changed --quiet
  BYPRODUCTS "${library_file}" "${staging_prefix}/include/pca/pca.h"
  COMMENT "Building libpca with Meson"
  USES_TERMINAL
  VERBATIM)
add_dependencies(${library_target} pca-meson)

install(DIRECTORY "${staging_prefix}/" DESTINATION . USE_SOURCE_PERMISSIONS)
