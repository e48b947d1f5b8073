"""Which options each command takes."""

from kmerit._options import Takes

_TRAINING = (
    "SAMPLES LABELS PEAKS MATRIX FIT DECISION COVARIATES CODATA REFERENCE KMERS FAMILIES SCREEN "
    "READS"
)

SCAN = Takes(
    "SAMPLES LABELS PEAKS BACKGROUND MATRIX KMERS RANKING SCREEN STRUCTURE COVARIATES REFERENCE "
    "NAMING CODATA FAMILIES READS fasta bed GENE_FILES tree RUN SCALING",
    features="exact",
    min_quality=0,
)
LOCI = Takes(
    "SAMPLES LABELS MATRIX COVARIATES KMERS features min_frequency REFERENCE NAMING CODATA READS "
    "LOCI fasta bed GENE_FILES tree RUN SCALING",
    features="exact",
    min_quality=0,
)
SITES = Takes("SAMPLES LABELS PEAKS BACKGROUND stranded SITES bed summary seed threads")
MOTIFS = Takes("SAMPLES LABELS PEAKS BACKGROUND stranded top MOTIFS bed RUN threads", top=5)
TRAIN = Takes(f"{_TRAINING} RUN SCALING", method="bayes", min_frequency=0.0)
EVALUATE = Takes(f"EVALUATE {_TRAINING} RUN SCALING", min_frequency=0.0)
PREDICT = Takes("SAMPLES genome window MATRIX PREDICT DECISION READS summary threads")
PREDICT_VARIANTS = Takes("window DECISION summary threads")
INDEX = Takes("SAMPLES genome window KMERS INDEX READS summary SCALING", min_quality=0)
