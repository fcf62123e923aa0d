import numpy as np
import pytest

from spam_pipeline.errors import InputError
from spam_pipeline_tests.parsers import PARSERS

PIECES = [b"", b"-1", b"9" * 25, b"e9", *(bytes([byte]) for byte in b"\n\r\t,;\"'\\#: ~\0\x1c\xff")]


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_file_is_read_or_refused_by_name(name, tmp_path):
    (parse, sample), path, generator = PARSERS[name], tmp_path / name, np.random.default_rng(0)
    path.write_bytes(sample)
    parse(path)
    for _ in range(80):
        damaged = bytearray(sample)
        for at in generator.integers(len(sample), size=generator.integers(1, 4)):
            damaged[at : at + generator.integers(4)] = PIECES[generator.integers(len(PIECES))]
        path.write_bytes(damaged)
        try:
            parse(path)
        except InputError as error:
            assert name in str(error), damaged
