"""Installed bundles: a folder each, named by its version."""

import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from app.errors import BundleError, ConflictError, NotFoundError
from app.models.bundle import SHIPPED_BUNDLE, Bundle, load_bundle
from app.models.manifest import CARD_FILES, MANIFEST_FILE

SHIPPED = "shipped"  # whichever bundle this release carries


class BundleRegistry:
    def __init__(self, home: Path) -> None:
        self._folder = home.expanduser() / "models"

    def versions(self) -> list[str]:
        folders = (path.parent for path in self._folder.glob(f"*/{MANIFEST_FILE}"))
        return [SHIPPED, *sorted(folder.name for folder in folders)]

    def load(self, version: str) -> Bundle:
        if version not in (known := self.versions()):
            raise NotFoundError(
                f"no bundle {version!r:.70} is installed in {self._folder}; "
                f"there is {', '.join(known)}"
            )
        return load_bundle(SHIPPED_BUNDLE if version == SHIPPED else self._folder / version)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Yield each file of the installed bundles, as `VERSION/NAME` and its content."""
        for version in self.versions()[1:]:
            for path in (self._folder / version).iterdir():
                yield f"{version}/{path.name}", path.read_bytes()

    def install_files(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Install bundles from the names and contents that `BundleRegistry.files` yielded."""
        with TemporaryDirectory() as scratch:
            for name, content in files:
                if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
                    continue  # no part of a bundle, and it might lead out of the folder
                (path := Path(scratch, name)).parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            for folder in Path(scratch).iterdir():
                self.install(folder)

    def install(self, source: Path) -> str:
        """Copy a sound bundle in, whole or not at all, and give its version."""
        manifest = load_bundle(source).manifest
        target = self._folder / manifest.version
        if manifest.version.lower() == SHIPPED:
            raise ConflictError(f"a bundle's version cannot be {SHIPPED!r}")
        try:
            installed = load_bundle(target).manifest
        except BundleError:
            installed = None  # absent, or damaged and in need of this copy
        if installed and (installed.checksums, installed.models) != (
            manifest.checksums,
            manifest.models,
        ):
            raise ConflictError(f"a different bundle is installed as {manifest.version}")
        if installed:
            return manifest.version

        self._folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._folder) as scratch:
            (copy := Path(scratch, "new")).mkdir()
            card = (name for name in CARD_FILES if (source / name).is_file())
            for name in (MANIFEST_FILE, *manifest.files, *card):
                shutil.copyfile(source / name, copy / name)
            load_bundle(copy)  # the source may have been changing
            if target.exists():
                target.rename(Path(scratch, "damaged"))
            copy.rename(target)
        return manifest.version
