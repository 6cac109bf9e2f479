# Writes OUTPUT, a C++ source that defines FUNCTION of HEADER: the text of every file in FOLDER, by its name.
file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*.toml ${FOLDER}/*.cu ${FOLDER}/*.ptx ${FOLDER}/*.py)
set(source "#include \"${HEADER}\"\n\nstd::map<std::string, std::string> gpuready::${FUNCTION}() {\n  return {\n")
foreach(name IN LISTS files)
  file(READ ${FOLDER}/${name} text)
  string(APPEND source "      {\"${name}\", R\"gpuready_text(${text})gpuready_text\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  };\n}\n")
