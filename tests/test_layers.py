"""The shape of the package. `lint-imports` checks the imports themselves."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python" / "kmerit"


def test_every_underscored_module_of_a_folder_is_protected():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    listed = {name for each in contracts["contracts"] for name in each.get("protected_modules", [])}
    found = {f"kmerit.{p.parent.name}.{p.stem}" for p in PACKAGE.glob("[a-z]*/_[a-z]*.py")}
    assert listed == found


def test_few_modules_lie_loose():
    assert len([path for path in PACKAGE.glob("*.py") if path.name != "__init__.py"]) <= 4
