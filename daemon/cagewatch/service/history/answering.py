"""Hands each question to the module that answers it."""

from typing import Any

from cagewatch.config import Config
from cagewatch.service.history.charts import charts
from cagewatch.service.history.downloads import csv_page
from cagewatch.service.history.events import event_page
from cagewatch.service.history.video import CameraVideo
from cagewatch.service.questions import ClipQuestion, CsvQuestion, EventsQuestion, HistoryQuestion, Query
from cagewatch.store.database import reading


def answer(question: Query, config: Config) -> dict[str, Any]:
    """`config` has only the camera of the question's arena. Raises InputError."""
    folder, video = config.daemon.data_dir, CameraVideo(config)
    if isinstance(question, ClipQuestion):
        return {"mp4": video.clip(question.time)}
    with reading(folder) as database:
        match question:
            case HistoryQuestion():
                return charts(database, config, question)
            case EventsQuestion():
                return event_page(database, folder, question, video.has)
            case CsvQuestion():
                return csv_page(database, config, question)
