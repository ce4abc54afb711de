add_subdirectory(net)
add_subdirectory(files)
add_subdirectory(slurm)
