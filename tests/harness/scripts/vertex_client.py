"""Google's own client, with nothing changed but its endpoint and token. It prints each step as JSON.

Usage: vertex_client.py URL TOKEN BUCKET IMAGE SCRIPT
"""

import json
import sys
import threading

import google.api_core.exceptions
import google.oauth2.credentials
from google.cloud import aiplatform

url, token, bucket, image, script = sys.argv[1:]
ACCOUNT = "trainer@p.iam.gserviceaccount.com"
NO_METADATA = {"NO_GCE_CHECK": "true", "GCE_METADATA_HOST": "127.0.0.1:9"}
aiplatform.init(
    project="p",
    location="us-central1",
    credentials=google.oauth2.credentials.Credentials(token=token),
    api_endpoint=url,
    api_transport="rest",
    staging_bucket=bucket,
)
results = {}


def custom_job(name, *command):
    variables = [{"name": name, "value": value} for name, value in NO_METADATA.items()]
    container = {"image_uri": image, "command": command[:2], "args": command[2:], "env": variables}
    pool = {"machine_spec": {"machine_type": "n1-highcpu-2"}, "replica_count": 1, "container_spec": container}
    return aiplatform.CustomJob(name, worker_pool_specs=[pool], base_output_dir=f"{bucket}/{name}")


def training_job(name, **options):
    return aiplatform.CustomTrainingJob(display_name=name, script_path=script, container_uri=image, **options)


def attempt(name, work):
    try:
        results[name] = work()
    except (RuntimeError, google.api_core.exceptions.GoogleAPICallError) as error:
        results[name] = f"{type(error).__name__}: {error}"


def run_custom():
    with open(script) as file:
        job = custom_job("custom", "python3", "-c", file.read(), "0.5")
    job.run(**usual)
    return job.state.name


def run_packaged():
    job = training_job("packaged")
    job.run(
        args=["0.75"],
        # As Google's sample passes them.
        accelerator_type="ACCELERATOR_TYPE_UNSPECIFIED",
        training_fraction_split=0.8,
        validation_fraction_split=0.1,
        test_fraction_split=0.1,
        machine_type="n1-highcpu-2",
        base_output_dir=f"{bucket}/packaged",
        environment_variables=NO_METADATA,
        **usual,
    )
    return job.state.name


def cancel():
    job = custom_job("cancelled", "sleep", "300")
    job.submit(**usual)
    job.cancel()
    attempt("its wait", job.wait_for_completion)
    return job.state.name


def upload_model():
    job = training_job("model", model_serving_container_image_uri="serving")
    job.run(model_display_name="model", machine_type="n1-highcpu-2", **usual)


tensorboard = aiplatform.Tensorboard.create(display_name="vertex", labels={"team": "vision"})
print(json.dumps(tensorboard.resource_name), flush=True)
usual = {"tensorboard": tensorboard.resource_name, "service_account": ACCOUNT}
unknown = {**usual, "tensorboard": tensorboard.resource_name + "9"}
threads = [
    threading.Thread(target=attempt, args=task)
    for task in {
        "custom": run_custom,
        "packaged": run_packaged,
        "cancelled": cancel,
        "failed": lambda: custom_job("failed", "sh", "-c", "echo diverged; exit 3").run(**usual),
        "unknown": lambda: custom_job("unknown", "true").submit(**unknown),
        "model": upload_model,
    }.items()
]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

jobs = aiplatform.CustomJob.list(order_by="display_name")
results["jobs"] = {job.display_name: job.name for job in jobs}
results["experiments"] = [
    one.name for one in aiplatform.TensorboardExperiment.list(tensorboard.resource_name)
]
results["pipelines"] = [job.display_name for job in aiplatform.CustomTrainingJob.list()]
results["found"] = [one.name for one in aiplatform.Tensorboard.list(filter='display_name="vertex"')]
print(json.dumps(results), flush=True)
sys.stdin.readline()
jobs[0].delete()
left = len(aiplatform.CustomJob.list())
tensorboard.delete()
print(json.dumps([left, len(aiplatform.Tensorboard.list())]), flush=True)
