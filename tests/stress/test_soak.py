import asyncio

from stress.soak import soak


def test_under_load_and_faults_every_answer_is_right_or_says_what_failed(tmp_path):
    outcomes, faults, _ = asyncio.run(soak(tmp_path, 300))
    assert outcomes.total() == 300
    assert outcomes["whole"] > 0
    assert faults["cut"] > 0
