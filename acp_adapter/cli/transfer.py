"""`export` and `import`."""

import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from acp_adapter.archive import jsonl
from acp_adapter.archive.importer import Imported, import_log
from acp_adapter.archive.lines import BadLog
from acp_adapter.cli.lookup import find, store_and_plugins
from acp_adapter.cli.plain import complain, counted, one_line, print_json
from acp_adapter.cli.progress import progress_bar
from acp_adapter.plugin.registrations import Registrations
from acp_adapter.session.lifecycle import open_log
from acp_adapter.store.base import Store
from acp_adapter.store.errors import DamagedLog, reading_log
from acp_wire.limits import MIB


def export(arguments: Namespace) -> int:
    damage: list[tuple[int, ...]] = []
    with store_and_plugins(arguments) as (store, plugins):
        info = find(store, arguments.id)
        if arguments.format == "markdown":
            from acp_adapter.cli.markdown import paragraphs

            with reading_log(info.id):
                log = open_log(store, info, plugins)
                sys.stdout.buffer.writelines(f"{text}\n\n".encode() for text in paragraphs(log))
        else:
            # Opening closes what a dead process left open. A damaged log goes out as it is.
            with suppress(DamagedLog):
                open_log(store, info, plugins)
            with reading_log(info.id):
                lines = jsonl.export(store, info, lambda *seqs: damage.append(seqs))
                sys.stdout.buffer.writelines(lines)
    for first, last in damage:
        complain(f"Seqs {first} to {last} are damaged, and went out as {jsonl.LOST} events.")
    return 1 if damage else 0


def import_files(arguments: Namespace) -> int:
    """A file that is refused does not stop the others."""
    status = 0
    with store_and_plugins(arguments, create=True) as (store, plugins):
        for name in arguments.files:
            try:
                imported = _import_file(store, plugins, name, arguments.max_mib * MIB)
            except (BadLog, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                complain(f"{name} was not imported: {cause}.")
                status = 1
            else:
                _announce(name, imported, arguments.json)
    return status


def _import_file(store: Store, plugins: Registrations, name: str, limit: int) -> Imported:
    warnings: list[str] = []
    bar = progress_bar(one_line(Path(name).name))
    with open(0 if name == "-" else name, "rb", closefd=name != "-") as file, bar as advance:
        imported = import_log(store, plugins, file, limit, warnings.append, advance)
    for warning in warnings:
        complain(f"warning: {name}: {warning}.")
    return imported


def _announce(name: str, imported: Imported, as_json: bool) -> None:
    id, events, is_new = imported
    if as_json:
        print_json({"sessionId": id, "file": name, "events": events, "added": is_new})
    else:
        outcome = f"{counted(events, 'event')} from" if is_new else "already holds all of"
        print(f"{id}  {outcome} {one_line(name)}", flush=True)
