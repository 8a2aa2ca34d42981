"""`cagewatch check`."""

from pathlib import Path
from typing import Annotated

import typer

from cagewatch.errors import InputError


def check(
    config: Annotated[Path, typer.Argument(help="The TOML file.")],
    pictures: Annotated[
        Path | None, typer.Option(help="A folder for each camera's picture, with its arenas drawn in.")
    ] = None,
) -> None:
    """List every mistake in a config, and try each camera, model and output."""
    import cv2

    from cagewatch.capture.opening import first_picture
    from cagewatch.config import load_config
    from cagewatch.formats.atomic import Draft, refuse_clashes
    from cagewatch.formats.drawing import draw_arenas
    from cagewatch.service.curve import check_security
    from cagewatch.service.outputs.devices import probe

    settings, mistakes = load_config(config), []
    # In a folder of images, the pictures would become frames.
    refuse_clashes([pictures], [Path(camera.source) for camera in settings.cameras.values()])
    if not settings.cameras and not settings.arenas:
        mistakes.append("it has neither cameras nor arenas. Add a [cameras.NAME] section with a source.")
    try:
        check_security(settings.daemon)
    except InputError as error:
        mistakes.append(f"daemon: {error}")
    for camera in settings.cameras:
        try:
            image = first_picture(settings.source_of(camera))
        except InputError as error:
            mistakes.append(f"cameras.{camera}.source: {error}")
            continue
        (height, width), arenas = image.shape[:2], settings.arenas_of(camera)
        print(f"{camera}: {width}x{height}, arenas: {', '.join(arena.name for arena in arenas)}")
        for arena in settings.arenas_in_view(camera):
            try:
                arena.mask(width, height)
            except InputError as error:
                mistakes.append(str(error))
        if pictures:
            pictures.mkdir(parents=True, exist_ok=True)
            with Draft(pictures / f"{camera}.png") as draft:
                cv2.imencode(".png", draw_arenas(image, arenas))[1].tofile(draft.path)
                draft.publish()
    mistakes += settings.model_mistakes()
    for name, output in settings.outputs.items():
        try:
            probe(output)
            print(f"{name}: {output.kind} output at {output.place}")
        except InputError as error:
            mistakes.append(f"outputs.{name}.{output.kind}: {error}")
    if mistakes:
        raise InputError("\n".join(f"{config}: {mistake}" for mistake in mistakes))
    print(f"{config}: no mistakes" + ("" if settings.cameras else ", but no camera: only `track` can use it"))
