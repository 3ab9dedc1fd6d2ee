"""What the idle hook and monitoring cost a PyTorch job, and how soon a finished trace can be viewed."""

import time
from statistics import median

from bench import running_job_cluster, wait_for
from harness.profiling import TRAINER_PYTHON, Capture, operators_shown, run_script

ROUNDS = 5
STEPS = 800
CAPTURES = 3


def time_steps(cluster, is_hooked):
    variables = [] if is_hooked else ["TBHUB_PROFILING=off"]
    job = run_script(cluster, "train_torch.py", STEPS, python=TRAINER_PYTHON, environment=variables)
    cluster.api.call("PUT", f"/jobs/{job.id}/monitor", {"enabled": is_hooked})
    with cluster.api.follow(f"/tasks/{job.id}/logs") as lines:
        [last] = [text for line in lines if (text := line["result"]["log"]).startswith("seconds per step")]
    return float(last.split()[-1]) * 1000


def measure_steps(cluster):
    plain, hooked = zip(*((time_steps(cluster, False), time_steps(cluster, True)) for _ in range(ROUNDS)))
    print(
        f"A step with the hook and monitoring: {median(hooked):.3f} ms, plain {median(plain):.3f} ms "
        f"({median(hooked) / median(plain):.3f}x); plain runs span {min(plain):.3f} to {max(plain):.3f} ms; "
        "the target is 1.01x, or within that span",
        flush=True,
    )


def measure_viewing(cluster):
    job = run_script(cluster, "train_torch.py", python=TRAINER_PYTHON, replicas=2)
    board = job.board()
    whole, after = [], []
    for _ in range(CAPTURES):
        asked = time.perf_counter()
        capture = Capture(job).succeeded()
        finished = time.perf_counter()
        wait_for(lambda capture=capture: all(operators_shown(board, capture, rank) for rank in (0, 1)))
        whole.append(time.perf_counter() - asked)
        after.append(time.perf_counter() - finished)
    print(
        f"From a finished trace of two ranks to its operators in the board: median {median(after):.1f} s, "
        f"longest {max(after):.1f} s; the target is 15 s. From the request: longest {max(whole):.1f} s"
    )


def main():
    with running_job_cluster() as cluster:
        cluster.add_agent()
        measure_steps(cluster)
        measure_viewing(cluster)


if __name__ == "__main__":
    main()
