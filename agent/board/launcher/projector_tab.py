"""Lets TensorBoard's projector find embeddings in folders that have no event file."""

from __future__ import annotations

import os
from typing import Any


def search_all_folders() -> None:
    """The projector itself looks only in runs and in the top folder, which may be no source's."""
    from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin

    append_usual = ProjectorPlugin._append_plugin_asset_directories

    def append_all(plugin: Any, folders: list[tuple[str, str]]) -> None:
        append_usual(plugin, folders)
        # One search is enough, because a new config makes the agent ask for a new application.
        if not hasattr(plugin, "found_folders"):
            walk = os.walk(plugin.logdir)
            plugin.found_folders = [folder for folder, _, names in walk if "projector_config.pbtxt" in names]
        known = {os.path.normpath(folder) for folder in (plugin.logdir, *(folder for _, folder in folders))}
        others = (folder for folder in plugin.found_folders if folder not in known)
        folders.extend((os.path.relpath(folder, plugin.logdir), folder) for folder in others)

    ProjectorPlugin._append_plugin_asset_directories = append_all
