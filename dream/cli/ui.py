"""`dream ui` and `track`."""

from dream.cli.printing import say
from dream.config import Settings
from dream.runtime.redaction import redacted
from dream.store.run import RunFolder
from dream.tracking.client import is_server, serve_interface, tracking_uri
from dream.tracking.entry import Experiment
from dream.workflows.track import destination, mirror_run


def ui(port: int, settings: Settings) -> None:
    if is_server(uri := tracking_uri(settings.tracking)):
        say(f"Runs go to a tracking server; open {redacted(uri)}")
        return
    runs = f"experiments/{Experiment(settings.tracking).id}/runs?workflowType=machine_learning"
    page = f"http://127.0.0.1:{port}/#/{runs}"
    say(f"MLflow is starting at {page}", "Ctrl-C stops it")
    serve_interface(settings.tracking, port)


def track(folder: str, settings: Settings) -> None:
    logged = mirror_run(RunFolder.open(folder), settings.tracking)
    say(f"MLflow run {logged['run_id']}", destination(settings.tracking))
