"""Options for the effects of variants on a prediction."""

from dataclasses import dataclass
from typing import Any

from kmerit._options.declare import Group, option


@dataclass(frozen=True, eq=False)
class VariantOptions(Group):
    vcf: Any = option("VCF", "Say what each variant does to the prediction.", file="read")
