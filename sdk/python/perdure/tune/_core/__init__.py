"""The workings of `perdure.tune` and `perdure.train`. Nothing here decides what runs when.

A script's objects become an experiment file (`experiment`, `space`) and pickles (`freezing`) in the run's
directory (`run_files`). The `perdure` program runs that file (`runtime`), each trial starts in `worker`, and
results are read back through the program's queries (`records`).

Runs on disk name `worker.main`, `object_refs.ObjectRef` and the public classes, and depend on the parameter
names that `space` and `stand_ins` make. Later releases must keep all of these.
"""
