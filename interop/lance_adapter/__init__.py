"""Jars that let Hudi 1.2.1 read and write Lance base files under Spark 4.0. See README.md."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import pyspark

from spark_hudi import maven_jar

# arrow-c-data must match the Arrow release inside Spark.
LIBRARIES = ("org.lance:lance-core:4.0.0", "org.apache.arrow:arrow-c-data:18.1.0", "org.questdb:jar-jni:1.1.1")
WRITE_OPTIONS = {
    "hoodie.table.base.file.format": "LANCE",
    "hoodie.write.record.merge.custom.implementation.classes": "org.apache.hudi.DefaultSparkRecordMerger",
}


def lance_jars() -> list[Path]:
    """Return the arguments for `spark_hudi.session`, compiling the stand-in if its sources changed."""
    libraries = [maven_jar(library) for library in LIBRARIES]
    sources = sorted(Path(__file__).with_name("java").glob("*.java"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    jar = Path.home() / ".cache" / "parka" / f"lance-adapter-{digest}.jar"
    if not jar.exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
            classes, built = Path(scratch, "classes"), Path(scratch, jar.name)
            subprocess.run(["javac", "-proc:none", "-cp", class_path(libraries), "-d", classes, *sources], check=True)
            subprocess.run(["jar", "cf", built, "-C", classes, "."], check=True)
            built.replace(jar)
    return [jar, *libraries]


def class_path(jars: list[Path]) -> str:
    """Join the jars with Spark's, which include Arrow."""
    return os.pathsep.join(map(str, (*jars, Path(pyspark.__file__).with_name("jars") / "*")))


def read_with_lance_core(*files: Path) -> subprocess.CompletedProcess[str]:
    """Save what lance-core 4.0.0 reads from each `x.lance` as `x.arrow`, without starting Spark.

    A file it refuses gets no output and a line on stderr. A malformed file can abort the whole JVM.
    """
    pairs = [path for file in files for path in (file, file.with_suffix(".arrow"))]
    command = ["java", "--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", class_path(lance_jars()), "LanceToArrow"]
    return subprocess.run([*command, *pairs], capture_output=True, text=True, check=False)
