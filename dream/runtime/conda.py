"""One-time fetches from conda-forge of what pip cannot install: Java and spaCy's models."""

import asyncio
import logging
import os
import subprocess
import sys
from pathlib import Path

from dream.errors import DreamError
from dream.runtime.cache import cache_root, cached_folder

logger = logging.getLogger(__name__)


def conda_prefix(name: str, specs: list[str], *, dependencies: bool = True) -> Path:
    """A cached folder in which the packages `specs` are installed."""

    def fill(prefix: Path) -> None:
        logger.info("Fetching %s from conda-forge into %s (once)", ", ".join(specs), prefix)
        # In a child, because the installer's threads do not shut down cleanly beside a JVM or Ray.
        mode = "solve" if dependencies else "alone"
        child = subprocess.run(
            [sys.executable, "-m", __name__, mode, str(prefix), *specs],
            capture_output=True,
            text=True,
        )
        if child.returncode:
            cause = (child.stderr.strip().splitlines() or ["no message"])[-1]
            raise DreamError(
                f"could not fetch {', '.join(specs)} from conda-forge ({cause}); on a machine with "
                f"no network, copy in {cache_root()} from one where `dream setup` has run"
            )

    return cached_folder(name, fill)


async def _install(prefix: str, specs: list[str], dependencies: bool) -> None:
    import rattler

    downloads = cache_root() / "downloads"
    gateway = rattler.Gateway(cache_dir=downloads / "repodata")
    if dependencies:
        records = await rattler.solve(
            ["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, downloads / "packages", show_progress=False)
        return
    from rattler.package_streaming import download_and_extract

    for spec in specs:
        found = await gateway.query(["conda-forge"], ["noarch"], [spec], recursive=False)
        newest = max((record for channel in found for record in channel), key=lambda r: r.version)
        await download_and_extract(rattler.Client(), newest.url, Path(prefix))


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[2], sys.argv[3:], dependencies=sys.argv[1] == "solve"))
    os._exit(0)
