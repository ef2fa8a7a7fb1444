# Runs at install time. Copies the shared libraries that the package needs into it, except the C and C++ runtimes. Each
# gets a name of its own, so that it is never taken for another package's copy, nor that for it.

find_program(patchelf patchelf REQUIRED)
set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/incerta/lib)
set(users ${folder}/incerta ${folder}/libincerta-python.so)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${folder}/incerta RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
list(FILTER libraries EXCLUDE REGEX "/libincerta-[^/]*$")

set(renamings)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  string(REGEX REPLACE "^lib" "libincerta-" own_name ${name})
  file(COPY_FILE ${library} ${folder}/${own_name})
  execute_process(COMMAND ${patchelf} --set-soname ${own_name} ${folder}/${own_name} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${patchelf} --set-rpath $ORIGIN ${folder}/${own_name} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND renamings --replace-needed ${name} ${own_name})
  list(APPEND users ${folder}/${own_name})
endforeach()
foreach(user IN LISTS users)
  execute_process(COMMAND ${patchelf} ${renamings} ${user} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
