import pandas as pd
import pytest

from gsmodels import simulate


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_gives_the_results_of_a_local_run(run, write_cohort, tmp_path):
    distributed = pytest.importorskip("distributed")

    def executed(cluster):
        with distributed.Client(cluster) as client:
            return client.run(lambda dask_worker: dask_worker.state.executed_count)

    files = write_cohort(simulate(120, 30).cohort, tmp_path)
    commands = {
        "predictions.csv": ("evaluate", *files, "--folds", 3, "--repeats", 1, "--no-report"),
        "genes.csv": ("fit", *files, "--resamples", 4),
    }
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path / "dask"),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        for table, command in commands.items():
            local, remote = (tmp_path / f"{command[0]} {place}" for place in ("here", "there"))
            run(*command, "--out", local)
            before = executed(cluster)
            run(*command, "--dask", cluster.scheduler_address, "--out", remote)
            assert all(count > before[worker] for worker, count in executed(cluster).items())
            pd.testing.assert_frame_equal(pd.read_csv(remote / table), pd.read_csv(local / table), atol=1e-6)
