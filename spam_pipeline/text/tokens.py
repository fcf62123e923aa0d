"""Counting tokens at the speed of a scan, so that slower work is done once for each distinct token."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spam_pipeline.kernels import kernel, parallel_map, string_buffers, strings_from
from spam_pipeline.text.corpora import flatten, item_jobs

# A token is a run of ASCII letters (lower-cased), digits, and any characters beyond ASCII. 0 ends one.
FOLDED = np.array(
    [ord(chr(byte).lower()) * chr(byte).isalnum() if byte < 128 else byte for byte in range(256)], np.uint8
)
FNV_START, FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
BYTES_A_JOB = 2**23


def count_tokens(corpora: pa.Table) -> tuple[pa.Array, sparse.csr_array]:
    """The distinct tokens, and how often each item has each."""
    posts, starts = flatten(corpora)
    data, offsets = string_buffers(posts)

    def count(items: slice) -> tuple[pa.Array, ...]:
        text, bounds, *matrix = _count(data, offsets, starts[items.start : items.stop + 1])
        return strings_from(text, bounds), *(array.copy() for array in matrix)

    tokens, counts, columns, sizes = zip(*parallel_map(count, item_jobs(offsets[starts], BYTES_A_JOB)))
    merged = pc.dictionary_encode(pa.concat_arrays(tokens))
    renumbered = np.split(merged.indices.to_numpy(), np.cumsum([len(own) for own in tokens]))
    indices = np.concatenate([numbers[own] for numbers, own in zip(renumbered, columns)])
    indptr = np.concatenate([[0], *sizes]).cumsum()
    indptr = indptr.astype(sparse.get_index_dtype(maxval=indptr[-1]))
    shape = (len(corpora), len(merged.dictionary))
    return merged.dictionary, sparse.csr_array((np.concatenate(counts), indices, indptr), shape=shape)


@kernel
def _count(
    data: np.ndarray, offsets: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The tokens' bytes and offsets; then the items' counts, token numbers, and how many each item has."""
    length = offsets[starts[-1]] - offsets[starts[0]]
    most = (length + starts[-1] - starts[0]) // 2 + 1
    text, bounds = np.empty(length, np.uint8), np.zeros(most + 1, np.int64)
    hashes, latest = np.empty(most, np.uint64), np.empty(most, np.int64)  # latest: a token's last entry
    counts, numbers, sizes = (np.empty(most, np.float32), np.empty(most, np.int32), np.empty(len(starts) - 1, np.int64))
    table = np.zeros(1024, np.int32)  # open addressing; holds a token's number plus 1
    distinct = entries = 0

    def slot_for(code: np.uint64, table: np.ndarray) -> np.uint64:
        mask = np.uint64(len(table) - 1)
        slot = (code ^ code >> np.uint64(32)) & mask
        while table[slot] and hashes[table[slot] - 1] != code:  # tokens with one 64-bit hash count as one
            slot = (slot + np.uint64(1)) & mask
        return slot

    for item in range(len(sizes)):
        first_entry = entries
        for post in range(starts[item], starts[item + 1]):
            at, stop = np.uint64(offsets[post]), np.uint64(offsets[post + 1])
            while at < stop:
                begin, code = at, FNV_START
                while at < stop and FOLDED[data[at]]:
                    code = (code ^ FOLDED[data[at]]) * FNV_PRIME
                    at += np.uint64(1)
                if at > begin:
                    slot = slot_for(code, table)
                    token = table[slot] - 1
                    if token < 0:
                        token, distinct = distinct, distinct + 1
                        table[slot], hashes[token], latest[token] = distinct, code, -1
                        bounds[distinct] = bounds[token]
                        for byte in data[begin:at]:
                            text[bounds[distinct]] = FOLDED[byte]
                            bounds[distinct] += 1
                    if latest[token] < first_entry:
                        latest[token], numbers[entries], counts[entries] = entries, token, 0
                        entries += 1
                    counts[latest[token]] += 1
                    if 2 * distinct > len(table):
                        table = np.zeros(4 * len(table), np.int32)
                        for known in range(distinct):
                            table[slot_for(hashes[known], table)] = known + 1
                at += np.uint64(1)
        sizes[item] = entries - first_entry
    return text, bounds[: distinct + 1], counts[:entries], numbers[:entries], sizes
