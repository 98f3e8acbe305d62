"""Install conda-forge's OpenJDK into the folder given, with no root. The Makefile calls this where Java is missing."""

import asyncio
import sys

import rattler


async def install(prefix: str) -> None:
    packages = await rattler.solve(["conda-forge"], ["openjdk=17"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
