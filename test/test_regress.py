"""Runs each pg_regress test and each isolation spec, in a database of its own."""

import os
import subprocess
from pathlib import Path

import pytest
from throwaway import CHECKOUT


def pg_config(option):
    command = [os.environ.get("PG_CONFIG", "pg_config"), option]
    return subprocess.check_output(command, text=True).strip()


def names(pattern):
    return sorted(path.stem for path in CHECKOUT.glob(pattern))


def drive(server, driver, folder, name):
    output = CHECKOUT / "build" / driver / name
    (output / "results").mkdir(parents=True, exist_ok=True)
    expected = folder / "expected" / f"{name}.out"
    expected.parent.mkdir(exist_ok=True)
    try:
        server.run(
            Path(pg_config("--pgxs")).parent.parent / "test" / driver,
            f"--bindir={pg_config('--bindir')}",
            f"--inputdir={folder}",
            f"--outputdir={output}",
            "--dbname=contrib_regression",
            "--load-extension=sync_index",
            name,
        )
        return
    except RuntimeError as error:
        differences = output / "regression.diffs"
        problem = differences.read_text(errors="replace") if differences.exists() else ""
        problem = problem or str(error)
    pytest.fail(f"{problem}\nIf it is right: cp {output}/results/{name}.out {expected}", False)


@pytest.mark.parametrize("name", names("sql/*.sql"))
def test_regress(server, name):
    drive(server, "regress/pg_regress", CHECKOUT, name)


@pytest.mark.parametrize("name", names("test/specs/*.spec"))
def test_isolation(server, name):
    drive(server, "isolation/pg_isolation_regress", CHECKOUT / "test", name)
