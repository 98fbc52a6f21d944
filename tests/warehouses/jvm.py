"""What the engines that run on Java share: their options, pyspark's jars and our own classes."""

import subprocess
from importlib.util import find_spec
from pathlib import Path

OPTIONS = [
    # Queries are short, so the optimising compiler would take more time than it saves.
    "-XX:TieredStopAtLevel=1",
    # Without that compiler the cache is only 48 MB, and a full one has code compiled again.
    "-XX:ReservedCodeCacheSize=512m",
    "-XX:+UseSerialGC",
    "-Xms1g",
    "-XX:+UseTransparentHugePages",
    *["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"],
]


def pyspark_jars():
    return sorted(Path(find_spec("pyspark").origin).with_name("jars").glob("*.jar"))


def compile_into(folder, jars, *sources):
    """Compile the Java files in the folders of these names, which lie beside this file."""
    files = [path for name in sources for path in Path(__file__).with_name(name).rglob("*.java")]
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-d", folder]
    subprocess.run([*javac, "-cp", ":".join(map(str, jars)), *files], check=True)
