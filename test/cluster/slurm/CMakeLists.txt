perdure_test(slurm SOURCES slurm_test.cpp LINK perdure_cluster_slurm)
