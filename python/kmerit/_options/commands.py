"""Which options each command takes."""

from kmerit._options import Takes

_TRAINING = (
    "SAMPLES LABELS MATRIX FIT DECISION COVARIATES CODATA REFERENCE KMERS FAMILIES SCREEN READS"
)

SCAN = Takes(
    "SAMPLES LABELS BACKGROUND KMERS RANKING SCREEN STRUCTURE COVARIATES REFERENCE CODATA "
    "FAMILIES READS fasta bed RUN SCALING",
    features="exact",
    min_quality=0,
)
MOTIFS = Takes("SAMPLES LABELS BACKGROUND stranded top MOTIFS bed RUN threads", top=5)
TRAIN = Takes(f"{_TRAINING} RUN SCALING", method="bayes", min_frequency=0.0)
EVALUATE = Takes(f"EVALUATE {_TRAINING} RUN SCALING", min_frequency=0.0)
PREDICT = Takes("SAMPLES MATRIX PREDICT DECISION READS summary threads")
INDEX = Takes("SAMPLES KMERS INDEX READS summary SCALING", min_quality=0)
