"""What naming 1,000 rows adds to a scan of each cohort's index, and what gene burdens cost."""

import subprocess

from harness import DATA, THREADS, cohort, generated, kmerit, measure

STUDIES = {"mtb_isoniazid": "isoniazid", "ngono_gisp": "ciprofloxacin"}


def main():
    for study, label in STUDIES.items():
        samples, source = cohort(study) / "samples.tsv", DATA / "genomes" / study

        def build(folder, samples=samples):
            command = kmerit("index", "--samples", samples, "-o", folder / "index.kmi")
            subprocess.run(list(map(str, command)), check=True)

        index = generated(f"{study}-index", build) / "index.kmi"
        scan = ["scan", index, "--samples", samples, "--label", label, "--threads", THREADS]
        genes = ["--reference", source / "reference.fa.gz", "--gff", source / "reference.gff.gz"]
        plain = measure(kmerit(*scan, "--top", 1000))
        one = measure(kmerit(*scan, *genes, "--top", 1))
        named = measure(kmerit(*scan, *genes, "--top", 1000))
        burden = measure(kmerit(*scan, *genes, "--features", "burden"), repeats=1)
        print(f"{study}: naming adds {named.wall - plain.wall:.2f} s, files read included")
        print(f"    plain: {plain}\n    1 row named: {one}\n    1,000 named: {named}")
        print(f"    burden: {burden}", flush=True)


if __name__ == "__main__":
    main()
