"""Print the lowest version of each dependency that pyproject.toml allows, for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["cluster"], *extras["report"]]:
    name, _, rest = requirement.partition(">=")
    assert rest, f"{requirement} needs a lowest version"
    print(f"{name}=={rest}")
