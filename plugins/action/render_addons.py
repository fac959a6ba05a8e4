"""The action plugin of `render_addons`, which runs only on the controller."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, raise_faults
    from ..module_utils.common.feedback import Feedback
    from ..module_utils.common.files import absolute, read
    from ..module_utils.common.objects import Json
    from ..module_utils.common.text import count
    from ..module_utils.inputs.prepared import reads_input
    from ..module_utils.manifests.check import is_path_segment
    from ..module_utils.options.addons import check_addons
    from ..module_utils.options.render import CAPABILITY_SPEC, capability_faults
    from ..module_utils.results.rendered import copies_file, images_file, images_in_file
    from ..module_utils.tasks.render import describe_lookups
    from ..module_utils.transforms.image_list import Image
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.environment import has_local_connection
    from ..plugin_utils.fleet_action import FleetAction
    from ..plugin_utils.lock_file import pin_addons
    from ..plugin_utils.render_files import file_texts, render_addons, rendered_files, write_files
    from ..plugin_utils.shared_state import SharedState

_EXTRA_SPEC = {**CAPABILITY_SPEC, "dest": {"type": "str", "required": True}}


class ActionModule(FleetAction):
    def for_host(self, arguments: Json, files: ControllerFiles, feedback: Feedback) -> Json:
        options = check_addons(arguments, _EXTRA_SPEC)
        raise_faults(list(capability_faults(options)))
        if not options["addons"] or not options["dest"]:
            raise InputError("there is nothing to do without `bootstrap_addons` and `bootstrap_render_dir`")
        if not is_path_segment(self.host):
            raise InputError(f"the host's name {self.host!r} cannot be used as the name of a directory")
        pin_addons(options)
        is_local = has_local_connection(self)
        for addon in options["addons"]:
            if addon["remote_src"] and not is_local and reads_input(addon):
                raise InputError(
                    f"add-on {addon['name']}: its files are on the host, but `render` reads only the controller's"
                )
            files.prepare_input(addon, feedback)
        renders = render_addons(options, feedback)
        for name, (rendered, _objects) in renders.items():
            if rendered.lookups:
                feedback.warn(f"{name}: {describe_lookups(rendered.lookups)}")
        directory, texts = absolute(options["dest"]) / self.host, file_texts(renders, files.secret_values())
        changed = write_files(directory, texts, check=bool(self._task.check_mode), removes_others=not options["only"])
        images = {each for rendered, _objects in renders.values() for each in rendered.images}
        # Ansible before 2.19 cannot return a named tuple.
        rows = [list(each) for each in sorted(images)]
        paths = [str(directory / name) for name in texts]
        return {"changed": changed, "dest": str(directory.parent), "files": paths, "images": rows}

    def for_all(self, results: Mapping[str, Json]) -> Json:
        # With `serial`, each batch adds its hosts.
        with SharedState("rendered").entries() as so_far:
            so_far.update(results)
            # An incomplete list of images would be mistaken for a complete one.
            if any(host not in so_far or so_far[host]["failed"] for host in self.all_hosts):
                return {}
            results = {host: so_far.pop(host) for host in self.all_hosts}
        written = [
            self._write_lists(Path(dest), [each for each in results.values() if each["dest"] == dest])
            for dest in sorted({each["dest"] for each in results.values()})
        ]
        is_changed = results[self.host]["changed"] or any(changed for changed, _line in written)
        return {"changed": is_changed, "table": [line for _changed, line in written]}

    def _write_lists(self, directory: Path, results: Sequence[Json]) -> tuple[bool, str]:
        """Write the image lists of one directory. Return whether they changed, and a line that sums them up."""
        images = [Image(*image) for each in results for image in each["images"]]
        files = {path for each in results for path in each["files"]}
        # The files of add-ons or hosts that this run has left out still need their images.
        if {*map(str, rendered_files(directory, "*/*.yaml"))} - files and (directory / "images.txt").exists():
            images += images_in_file(read(str(directory / "images.txt")).decode("utf-8", "replace"))
        texts = {"images.txt": images_file(images), "copies.txt": copies_file(images)}
        changed = write_files(directory, texts, check=bool(self._task.check_mode))
        listed, copied = (len(re.findall(r"(?m)^[^#\n]", text)) for text in texts.values())
        line = (
            f"{directory}: {count(len(files), 'file')} of manifests, and {count(listed, 'image')} in images.txt, "
            f"of which `registries` moves {copied}"
        )
        return changed, line
