from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Other people's pages and recorded replies, which are kept beside the checkout and not in it."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the corpus and recordings are not in ../shared")
    return SHARED
