from .annotate import *  # noqa: F403
from .features import *  # noqa: F403
from .find import *  # noqa: F403
from .forest import *  # noqa: F403
from .index import *  # noqa: F403
from .merit import *  # noqa: F403
from .motif import *  # noqa: F403
from .samples import *  # noqa: F403
from .shard import *  # noqa: F403

__version__: str
CPU_RUNS_POLARS: bool
