"""Where a build container is not the machine that Salt expects, these make up the difference."""

from typing import Callable

from bake_guest.adapters import apt_release, image_python, kernel, localization, requisites


def install(note: Callable[[str], None]) -> None:
    said: set[str] = set()

    def note_once(text: str) -> None:
        if text not in said:
            said.add(text)
            note(text)

    requisites.install(note_once)
    kernel.install(note_once)
    apt_release.install(note_once)
    localization.install()
    image_python.install()
