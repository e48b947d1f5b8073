"""Index files whose checksum is right, but whose parts do not fit together."""

import struct
import zlib

import pytest

import kmerit


@pytest.mark.parametrize("row", [(0, 0), (1, 0), (2**64 - 1, 2**6 - 1)])
def test_a_row_of_bits_that_belongs_in_a_list_is_refused(row, tmp_path):
    path = tmp_path / "x.kmi"
    kmerit.Index.build({f"s{n}": "AC"[n % 2] * 9 for n in range(70)}, k=5).save(path)
    body = path.read_bytes()[:-4]

    def open_with(last_row):
        changed = body[:-16] + struct.pack("<QQ", *last_row)
        path.write_bytes(changed + struct.pack("<I", zlib.crc32(changed)))
        return kmerit.Index.open(path)

    assert open_with((2**35 - 1, 0)).n_kmers == 2
    with pytest.raises(kmerit.InputError, match="damaged"):
        open_with(row)
