"""Running a plan: the scheduler, and the executors that it feeds."""
