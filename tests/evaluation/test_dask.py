import pandas as pd
import pytest

from gsmodels import simulate


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_gives_the_results_of_a_local_run(run, write_cohort, tmp_path):
    distributed = pytest.importorskip("distributed")
    command = (
        "evaluate",
        *write_cohort(simulate(120, 30).cohort, tmp_path),
        "--folds",
        3,
        "--repeats",
        1,
        "--no-report",
    )
    run(*command, "--out", tmp_path / "local")
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path / "dask"),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        run(*command, "--dask", cluster.scheduler_address, "--out", tmp_path / "cluster")
        with distributed.Client(cluster) as client:
            assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    local, remote = (pd.read_csv(tmp_path / name / "predictions.csv") for name in ("local", "cluster"))
    pd.testing.assert_frame_equal(remote, local, atol=1e-6)
