"""Every stage in one Spark application: `spark-submit jobs/run.py INPUT... --store DIR`."""

from danvec.jobs.pipeline import submit

if __name__ == "__main__":
    submit("run")
