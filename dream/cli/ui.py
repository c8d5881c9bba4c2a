"""`dream ui` and `dream track`."""

import argparse

from dream.cli.options import Commands, add_command, settings_from


def register(commands: Commands) -> None:
    parser = add_command(commands, "ui", _open, "open MLflow's web interface")
    parser.add_argument("--port", type=int, default=5000, help="on 127.0.0.1 (default: 5000)")
    parser = add_command(commands, "track", _track, "copy a finished run to MLflow")
    parser.add_argument("folder", metavar="DIR", help="a run folder")


def _open(arguments: argparse.Namespace) -> None:
    from dream.runtime.redaction import redacted
    from dream.tracking.client import is_server, serve_interface, tracking_uri
    from dream.tracking.entry import Experiment

    settings = settings_from(arguments).tracking
    if is_server(uri := tracking_uri(settings)):
        print(f"Runs go to a tracking server; open {redacted(uri)}")
        return
    page = f"http://127.0.0.1:{arguments.port}/#/experiments/{Experiment(settings).id}/runs"
    print(f"MLflow is starting at {page}\nCtrl-C stops it", flush=True)
    serve_interface(settings, arguments.port)


def _track(arguments: argparse.Namespace) -> None:
    from dream.store.run import RunFolder
    from dream.workflows.track import destination, mirror_run

    settings = settings_from(arguments).tracking
    logged = mirror_run(RunFolder.open(arguments.folder), settings)
    print(f"MLflow run {logged['run_id']}\n{destination(settings)}")
