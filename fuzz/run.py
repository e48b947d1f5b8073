"""Fuzz one of kmerit's parsers with atheris, guided by the coverage of Python and Rust alike.

    pip install atheris && fuzz/build
    FUZZER=$(python -c "import atheris; print(atheris.path())")/ubsan_with_fuzzer.so
    LD_PRELOAD=$FUZZER PYTHONPATH=target/fuzz/python \\
        python fuzz/run.py index -max_total_time=600 -rss_limit_mb=2000 -timeout=60

The targets are those of `targets.TARGETS`, and the flags are libFuzzer's. Any exception but
InputError is a finding: the run goes on, and the first input and traceback of each kind are kept
in target/fuzz/TARGET/findings. A hang, a crash or too much memory ends the run, and its input is
kept there too. Give such a file in place of the flags to run it again.
"""

import sys
import tempfile
import traceback
import warnings
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kmerit"], enable_loader_override=False):
    from targets import TARGETS

    from kmerit import InputError


def main() -> None:
    name, *flags = sys.argv[1:]
    home = Path(__file__).parents[1] / "target" / "fuzz" / name
    corpus, findings = home / "corpus", home / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    seeds, check = TARGETS[name](Path(tempfile.mkdtemp(dir=home)))
    for number, seed in enumerate(seeds):
        check(seed)  # A target that refuses its own seeds would test nothing.
        (corpus / f"seed-{number}").write_bytes(seed)

    def run(data: bytes) -> None:
        try:
            check(data)
        except InputError:
            pass
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__}-{zlib.crc32(str(last).encode()):08x}"
            if not (findings / kind).exists():
                (findings / kind).write_bytes(data)
                (findings / f"{kind}.txt").write_text(traceback.format_exc())

    inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
    options = [f"-artifact_prefix={findings}/", "-print_final_stats=1", *flags, *inputs]
    atheris.Setup([sys.argv[0], *options], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
