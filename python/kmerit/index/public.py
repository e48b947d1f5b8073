"""`kmerit.Index`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Literal, cast, overload

import numpy as np

from kmerit import _core
from kmerit._bits import Columns, Mask, unpack
from kmerit._errors import InputError
from kmerit._options import Options, checked
from kmerit._options.checks import fraction, one_of, positive
from kmerit._options.commands import INDEX
from kmerit.files.locking import Version, locked
from kmerit.files.output import check_output
from kmerit.files.summary import SummaryTarget, deliver
from kmerit.files.writing import PathLike
from kmerit.index._manifest import WHOLE, Shard, merged
from kmerit.index.building import Reads, build_parts, depth_notes, open_parts
from kmerit.index.inputs import Inputs, median_is_long, saved_parts
from kmerit.index.lookup import look_up, shares
from kmerit.index.parts import Parts, StoredParts
from kmerit.resources.options import Resources
from kmerit.resources.running import thread_count
from kmerit.samples import load_unlabelled, read_named

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array


class Index:
    """Every distinct k-mer of some samples, with the samples that have it. It holds no labels.

    Get one from `build`, `open` or `merge`, and pass it to `kmerit.scan`, `train` or `evaluate` in
    place of sequences. One that outgrows its memory budget lies in temporary files while it lives.
    """

    def __init__(self, _parts: Parts, _origin: Version | None = None) -> None:
        # A cluster serves one call. Its client may be closed before the index is used again.
        self._parts = copy(_parts)
        self._parts.resources = _parts.resources.local()
        # The saved index that this one grew from.
        self._origin = _origin

    @classmethod
    @INDEX
    def build(cls, *inputs: Any, append: Index | PathLike | None = None, options: Options) -> Index:
        """Index samples.

        Parameters
        ----------
        *inputs : path, list, dict or DataFrame
            A folder or several files, each file a sample; or one FASTA, each record a sample.
            A sample table then picks among their samples.
        append : Index or path, optional
            An index whose samples come first. It is left as it is, and its files are not read.
            If its samples are genomes, a lone file is one sample.
        """
        reads, resources = Reads.of(options), Resources.of(options)
        base, share = None, None if options.shard is None else Shard.parse(options.shard)
        origin = None
        if append is not None:
            origin = append._origin if isinstance(append, Index) else Version.of(str(append))
            base = saved_parts(append, resources) or open_parts(str(append), resources)
            if share is None and base.shard != WHOLE:
                share = base.shard
            elif share is not None and base.shard not in (WHOLE, share):
                raise InputError(f"The index is shard {base.shard}, not {share}. Drop --shard.")
        cohort = load_unlabelled(
            inputs,
            samples=options.sample_table,
            threads=options.threads,
            per_file=True if base is not None and median_is_long(base.sample_letters()) else None,
        )
        assert cohort.sequences is not None
        given = Inputs(cohort, base, reads, resources)
        length, *others = given.lengths(options.k)
        if others:
            raise InputError("An index holds one k. Build one for each length.")
        if base is not None and (again := set(base.samples).intersection(cohort.names)):
            raise InputError(
                f"Sample {min(again)!r} is in the index already ({len(again):,} such in all). "
                "Append only new samples."
            )
        stranded = given.strandedness(options.stranded)
        parts = build_parts(cohort.sequences, length, stranded, reads, resources, base, share)
        index = cls(parts, origin)
        if options.summary is not None:
            deliver(index._summary(), options.summary)
        return index

    @classmethod
    def open(cls, path: PathLike) -> Index:
        """Map a saved index into memory, after checking that it is whole."""
        origin = Version.of(path)
        return cls(open_parts(path, Resources()), origin)

    @classmethod
    def merge(
        cls, shards: Iterable[PathLike], path: PathLike, *, summary: SummaryTarget = None
    ) -> Index:
        """Join saved shards, by writing a manifest that works as an index.

        Parameters
        ----------
        shards : list of paths
            Every shard of the same inputs, in any order. The manifest refers to them by relative
            paths, so keep them with it; or `save` the result, which makes one whole file.
        path : path
            The manifest to write.
        summary : path or dict, optional
            A JSON file to write, or a dict to fill.

        Raises
        ------
        InputError
            If a shard is missing, repeated, or made from other samples or with other options.
        """
        check_output(path, table=False)
        manifest = merged(shards, path)
        manifest.write(path, embed=False)
        index = cls(StoredParts(manifest, Resources()))
        if summary is not None:
            deliver(index._summary(), summary)
        return index

    def save(self, path: PathLike) -> None:
        """Write the index as one file. A file that is there stays whole until the new one is.

        Raises
        ------
        InputError
            If this index was read from `path`, and another run has changed that file since.
        """
        with locked(path):
            found = Version.of(path)
            is_update = self._origin is not None and found.path == self._origin.path
            if is_update and found.stamp is not None and found != self._origin:
                raise InputError(
                    f"{path}: another run changed it after this one read it, and saving would "
                    "lose those samples. Append to it again, or save under another name."
                )
            self._parts.save(path)
            if is_update:
                self._origin = Version.of(path)

    @property
    def k(self) -> int:
        return self._parts.k

    @property
    def stranded(self) -> bool:
        return self._parts.stranded

    @property
    def samples(self) -> list[str]:
        """The samples' names, in the order of `matrix`'s rows."""
        return list(self._parts.samples)

    @property
    def n_kmers(self) -> int:
        """How many distinct k-mers there are."""
        return self._parts.n_kmers

    def __repr__(self) -> str:
        return f"<kmerit.Index of {len(self._parts.samples):,} samples, k={self.k}>"

    def query(
        self, features: Any, *, threads: int | None = None, min_share: float | None = None
    ) -> pl.DataFrame:
        """Find which samples have these sequences, meaning all of their k-mers.

        Parameters
        ----------
        features : list of str, dict, DataFrame or path
            Sequences of k or more bases: a list, a dict of name to sequence, a ranking, a FASTA,
            or a file of one per line.
        min_share : float, optional
            This share of a sequence's k-mers is enough, so that a gene is found although it
            differs a little. One changed base costs up to k of them.

        Returns
        -------
        polars.DataFrame
            ``feature``, ``sample``, ``present``, with `min_share` the ``share`` found, and the
            feature's ``name`` if it has one. There is a row for every pair.
        """
        import polars as pl

        least = (
            None if min_share is None else positive("min_share", fraction("min_share", min_share))
        )
        named = _sequences(features)
        listed, names = [item for item, _ in named], [name for _, name in named]
        if least is None:
            found: Columns = {"present": self._presence(listed, threads)}
        else:
            share = shares(self._parts, listed, thread_count(threads))
            found = {"present": share >= least, "share": share}
        which_feature, which_sample = np.indices(found["present"].shape).reshape(2, -1)
        return pl.DataFrame(
            {
                "feature": pl.Series(listed, dtype=pl.String).gather(which_feature),
                "sample": pl.Series(self._parts.samples, dtype=pl.String).gather(which_sample),
                **{column: values.ravel() for column, values in found.items()},
                "name": pl.Series(names, dtype=pl.String).gather(which_feature),
            }
        )

    @overload
    def matrix(
        self, features: Any, *, sparse: Literal[False] = False, threads: int | None = None
    ) -> pl.DataFrame: ...
    @overload
    def matrix(
        self, features: Any, *, sparse: Literal[True], threads: int | None = None
    ) -> csr_array: ...
    def matrix(
        self, features: Any, *, sparse: bool = False, threads: int | None = None
    ) -> pl.DataFrame | csr_array:
        """The presence of features, as `query` finds it, with a row per sample.

        Returns
        -------
        polars.DataFrame or scipy.sparse.csr_array
            ``sample`` and a column of 0 and 1 per distinct feature; or with `sparse`, a column
            per feature as listed.
        """
        listed = [item for item, _ in _sequences(features)]
        present = self._presence(listed, threads)
        if sparse:
            from scipy.sparse import csr_array

            return cast("csr_array", csr_array(present.T, dtype=np.float64))
        import polars as pl

        columns = dict(zip(listed, present.view(np.uint8), strict=True))
        return pl.DataFrame({"sample": self._parts.samples, **columns})

    def export(
        self,
        path: PathLike | None,
        *,
        format: str,
        min_frequency: float | None = None,
        collapse: bool = False,
        threads: int | None = None,
    ) -> None:
        """Write the index for another tool.

        Parameters
        ----------
        path : path or None
            None is standard output.
        format : {"pyseer", "rtab", "kinship", "parquet"}
            pyseer's ``--kmers`` (gzipped), ``--pres`` or ``--similarity``; or a table with
            ``feature`` and a column per sample.
        min_frequency : float, optional
            The least share of samples that must have a k-mer, and that must lack it. By default
            0, or 0.01 for the kinship matrix.
        collapse : bool, default=False
            Write runs of k-mers with one pattern, as `kmerit.scan` does.
        """
        from kmerit.index._export import FORMATS, export

        one_of("format", format, FORMATS)
        checked("min_frequency", min_frequency)
        check_output(path, table=False)
        export(self._parts, path, format, min_frequency, collapse, thread_count(threads))

    def _presence(self, sequences: list[str], threads: int | None) -> Mask:
        rows = look_up(self._parts, sequences, thread_count(threads))
        return unpack(rows, len(self._parts.samples))

    def _summary(self) -> dict[str, Any]:
        names = self._parts.samples
        empty = int(np.count_nonzero(self._parts.sample_kmers() == 0))
        notes = [f"Indexed {len(names):,} samples: {self.n_kmers:,} distinct {self.k}-mers."]
        if self._parts.shard != WHOLE:
            notes.append(f"These are shard {self._parts.shard}. Join all with `kmerit merge`.")
        elif empty:
            notes.append(f"Samples with no {self.k}-mer: {empty:,}.")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            notes.append(f"Names such as {repeated[0]!r} repeat, so no table can label them.")
        return {
            "version": _core.__version__,
            "samples": len(names),
            "k": self.k,
            "stranded": self.stranded,
            "n_kmers": self.n_kmers,
            "parts": len(self._parts),
            "empty_samples": empty,
            "notes": notes + depth_notes(self._parts),
        }


def _sequences(features: Any) -> list[tuple[str, str | None]]:
    """Features and their names. In a named record, a dash is a gap of an alignment."""
    named = read_named(features)
    return [(item if name is None else item.replace("-", ""), name) for item, name in named]
