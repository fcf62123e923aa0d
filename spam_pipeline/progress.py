"""Progress bars, for loops that turn out to be slow."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
PATIENCE = 10  # seconds before a bar appears


def progress(items: Iterable[Item], what: str, total: int | None = None) -> Iterable[Item]:
    if not logging.getLogger(__name__).isEnabledFor(logging.INFO):  # an application's stderr is its own
        return items
    return tqdm(items, what, total, leave=False, delay=PATIENCE, mininterval=1 if sys.stderr.isatty() else PATIENCE)
