"""Decides whether the HParams tab takes its columns from what the runs declare.

TensorBoard takes the columns from the first declaration that it meets, though PyTorch writes one for each
run, and Lightning's names only a placeholder for a metric. If TensorBoard sees no declaration, it makes
columns of all that the runs logged.
"""

from __future__ import annotations

from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.plugins.hparams import metadata, plugin_data_pb2

LIGHTNING_PLACEHOLDER = "hp_metric"


def parse(content: bytes) -> Any:
    return plugin_data_pb2.HParamsPluginData.FromString(content)


def columns_of(experiment: Any) -> frozenset[bytes]:
    infos = [*experiment.hparam_infos, *experiment.metric_infos]
    return frozenset(info.SerializeToString(deterministic=True) for info in infos)


def fits_all_runs(declarations: set[bytes], sessions: set[bytes]) -> bool:
    experiments = [parse(content).experiment for content in declarations]
    if len({columns_of(experiment) for experiment in experiments}) > 1:
        return False
    if all(info.name.tag == LIGHTNING_PLACEHOLDER for info in experiments[0].metric_infos):
        return False
    declared = {info.name for info in experiments[0].hparam_infos}
    return all(declared.issuperset(parse(content).session_start_info.hparams) for content in sessions)


def choose(every: dict[str, dict[str, Any]], chosen: Any) -> dict[str, dict[str, Any]]:
    """Returns the hparams series that pass TensorBoard's filter, without misleading declarations."""

    def contents_of(tag: str) -> set[bytes]:
        return {tags[tag].plugin_content for tags in every.values() if tag in tags}

    declarations, sessions = (
        contents_of(metadata.EXPERIMENT_TAG),
        contents_of(metadata.SESSION_START_INFO_TAG),
    )
    try:
        hides = bool(declarations and sessions) and not fits_all_runs(declarations, sessions)
    except DecodeError:
        hides = True

    def shows(tag: str) -> bool:
        return (chosen.tags is None or tag in chosen.tags) and not (hides and tag == metadata.EXPERIMENT_TAG)

    shown = {run: {tag: series for tag, series in tags.items() if shows(tag)} for run, tags in every.items()}
    return {run: tags for run, tags in shown.items() if tags and (chosen.runs is None or run in chosen.runs)}
