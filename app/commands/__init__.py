"""The subcommands, in groups. Each module's `register` adds its own, and imports nothing heavy until one is run."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
