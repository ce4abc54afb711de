"""What `perdure run` starts."""

import perdure
from overhead_bench.programs import workload

perdure.main(lambda trial: workload.train(trial.params["x"], trial.report))
