"""What `perdure run` starts."""

import workload

import perdure

perdure.main(lambda trial: workload.train(trial.params["x"], trial.report))
